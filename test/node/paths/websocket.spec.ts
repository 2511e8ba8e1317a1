import { randomBytes } from 'node:crypto'
import { expect } from 'aegir/chai'
import { proxyFor } from '../../../node/stack/websocket/proxy.ts'
import { MiB } from '../../../protocols/limits.ts'
import { startConnectProxy } from '../../fixtures/connect-proxy.ts'
import { LOOPBACK, TestNetwork } from '../../fixtures/network.ts'
import { failure } from '../../fixtures/outcomes.ts'

const WEB = `${LOOPBACK}/ws`

describe('WebSockets', () => {
  let network: TestNetwork

  beforeEach(() => { network = new TestNetwork() })
  afterEach(async () => network.stop())

  it('carry enrolment and relayed calls, through the proxy in HTTPS_PROXY', async () => {
    const [hub, proxy] = await Promise.all([network.startHub({ listen: WEB }), startConnectProxy(network)])
    const [caller, provider] = await Promise.all([network.agent('caller', { listen: [] }, { env: { HTTPS_PROXY: proxy.url } }), network.agent('provider', { listen: [] })])
    await provider.provide('echo', input => input)
    const large = randomBytes(8 * MiB)

    expect(large.equals(await caller.call('echo', large) as Uint8Array)).to.equal(true)
    expect(proxy.asked).to.deep.equal([`127.0.0.1:${hub.addresses[0].split('/')[4]}`])
  })

  it('name a proxy that refuses, and never its password', async () => {
    const [, { port }] = await Promise.all([network.startHub({ listen: WEB }), startConnectProxy(network)])
    const joining = network.agent('agent', {}, { env: { https_proxy: `user:secret@127.0.0.1:${port}` } })
    const { message } = await failure(joining, 'UNREACHABLE', `HTTPS_PROXY 127.0.0.1:${port}: it answered with status 407`)
    expect(message).to.not.include('secret')
  })

  it('go round the proxy for what NO_PROXY lists', () => {
    const isProxied = (list: string): boolean => proxyFor({ host: 'hub.example.com', port: 443 }, { HTTPS_PROXY: 'proxy:3128', NO_PROXY: list }) !== undefined
    expect(['*', 'a, Example.com', '.example.com', '*.example.com', 'hub.example.com:443'].filter(isProxied)).to.deep.equal([])
    expect(['', 'ample.com', 'hub.example.com:80'].map(isProxied)).to.deep.equal([true, true, true])
  })

  it('keep their port, beside that for TCP, across a restart', async () => {
    const first = await network.startHub({ listen: [LOOPBACK, WEB] })
    const before = first.addresses
    await first.stop()
    expect((await network.startHub({ listen: [LOOPBACK, WEB] })).addresses).to.have.members(before)
  })

  it('leave TLS to a reverse proxy', async () => {
    await failure(network.startHub({ listen: `${LOOPBACK}/tls/ws` }), 'INVALID_CONFIG', 'Listen on /ws behind one')
  })
})
