import { on } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { expect } from 'aegir/chai'
import { serveOnLoopback } from '../fixtures/loopback.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { failure } from '../fixtures/outcomes.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { IncomingMessage, ServerResponse } from 'node:http'

describe('the webhook', () => {
  let network: TestNetwork
  beforeEach(() => { network = new TestNetwork() })
  afterEach(async () => network.stop())

  it('gets each notice once from hubs that share it, in order, though it fails at first', async () => {
    const server = createServer()
    const requests = on(server, 'request')
    async function answer (status: number): Promise<unknown> {
      const [request, response] = (await requests.next()).value as [IncomingMessage, ServerResponse]
      const body = await json(request)
      response.writeHead(status).end()
      return body
    }
    const webhook = `${await serveOnLoopback(network, server)}/hooks/s3cret-path`
    const real = network.platform.clock
    // Only the hubs' rounds are hurried, and no timeout.
    const clock: Clock = { now: () => real.now(), monotonic: () => real.monotonic(), after: (ms, callback) => real.after(ms === 2000 ? 100 : ms, callback) }
    const first = await network.startHub({ webhook }, { clock })
    const second = await network.startHub({ webhook, dataDir: false, invite: await first.invite({ hub: true }) }, { clock })
    const warnings: string[] = []
    for (const hub of [first, second]) { hub.on('warning', ({ message }) => warnings.push(message)) }
    const agent = await network.agent('caller')

    await failure(agent.call('work'), 'NO_PROVIDER')
    const raised = await answer(503)
    expect(raised).to.nested.include({ status: 'raised', network: first.network, 'alert.kind': 'missing-capability', 'alert.capability': 'work' })
    await agent.provide('work', () => {})
    expect(await answer(200)).to.deep.equal(raised)
    expect(await answer(200)).to.nested.include({ status: 'cleared', 'alert.id': 'missing-capability/default/work' })

    expect(warnings).to.have.length(1)
    expect(warnings[0]).to.include('status 503').and.not.to.include('s3cret')
  })

  it('must be an http URL, and a bad one is not repeated', async () => {
    const { message } = await failure(network.startHub({ webhook: 'hooks.example.com/s3cret-path' }), 'INVALID_CONFIG')
    expect(message).to.include('webhook').and.not.to.include('s3cret')
  })
})
