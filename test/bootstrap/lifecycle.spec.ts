import { expect } from 'aegir/chai'
import { TestNetwork } from '../fixtures/network.ts'
import { failure, until } from '../fixtures/outcomes.ts'
import { startProgram } from '../fixtures/program.ts'

describe('a hub that stops and starts', () => {
  let network: TestNetwork

  beforeEach(() => { network = new TestNetwork() })
  afterEach(async () => network.stop())

  it('comes back as the same network, at the same address, with its directory and invites', async () => {
    const first = await network.startHub()
    const [{ id, addresses }, invite] = [first, await first.invite()]
    await (await network.agent('provider')).provide('ping', () => 'pong')
    await first.stop()
    await failure(first.invite(), 'STOPPED')

    const second = await network.startHub()
    expect(second.capabilities().map(({ name }) => name)).to.deep.equal(['ping'])
    expect([first.isNewNetwork, second.isNewNetwork, second.id, second.network, second.addresses]).to.deep.equal([true, false, id, first.network, addresses])
    expect(await (await network.agent('caller', { invite })).call('ping')).to.equal('pong')
  })

  it('keeps what it has answered across SIGKILL', async () => {
    const program = startProgram(network, 'hub')
    const [invite] = await program.printed(/reach1_.*\n/)
    await (await network.agent('provider', { invite })).provide('ping', () => 'pong')
    await (await network.agent('outcast', { invite: undefined })).stop()
    program.child.stdin.write('outcast')
    await program.printed(/revoked/)
    await program.kill()

    const hub = await network.startHub()
    expect(hub.status()).to.include({ members: 1, revoked: 1, capabilities: 1 })
    await failure(network.agent('second', { invite }), 'DENIED', 'spent')
  })

  it('is not needed for calls, and hears what changed once it is back', async () => {
    await network.startHub()
    const [provider, caller] = [await network.agent('provider'), await network.agent('caller')]
    await provider.provide('ping', () => 'pong')
    await caller.find('ping')
    await network.hub.stop()

    expect(await caller.call('ping')).to.equal('pong')
    await provider.provide('late', () => 'found')

    const hub = await network.startHub()
    await until(() => hub.status().capabilities === 2)
    expect(await caller.call('late')).to.equal('found')
  })

  it('lets a member start while it is down, and tells a newcomer where it looked', async () => {
    const hub = await network.startHub()
    const [invite, port] = [await hub.invite(), hub.addresses[0].split('/').at(-1)]
    await (await network.agent('member', { invite })).stop()
    await hub.stop()

    expect(await failure(network.agent('newcomer', { invite }), 'UNREACHABLE', `127.0.0.1:${port} refused the connection`, 'reach hub')).to.include({ retryable: true })
    const member = await network.agent('member', { invite })
    const back = await network.startHub()
    await until(() => back.agents().some(({ id, state }) => id === member.id && state === 'online'))
  })

  it('names a port that is in use, and holds nothing after failing', async () => {
    const { addresses: listen } = await network.startHub({ dataDir: false })
    await failure(network.agent('agent', { listen }), 'INVALID_CONFIG', `:${listen[0].split('/').at(-1)}`, 'in use')
    await failure(network.startHub({ listen }), 'INVALID_CONFIG', 'the port is in use')
    await network.startHub()
    await failure(network.startHub(), 'INVALID_CONFIG', 'in use by another hub')
  })

  it('names a misspelt or malformed option', async () => {
    await failure(network.startHub({ datadir: 'x' } as never), 'INVALID_CONFIG', '"datadir"', 'Did you mean "dataDir"?')
    await failure(network.startHub({ http: { prot: 1 } as never }), 'INVALID_CONFIG', 'http', 'Did you mean "port"?')
    await failure(network.startHub({ listen: '127.0.0.1:8500' }), 'INVALID_CONFIG', 'listen', '/ip4/')
    await failure(network.startHub({ listen: '/ip4/127.0.0.1/tcp/70000' }), 'INVALID_CONFIG', 'listen')
  })
})
