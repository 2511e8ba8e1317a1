import { expect } from 'aegir/chai'
import { holdPort } from '../fixtures/loopback.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { failure, range, until } from '../fixtures/outcomes.ts'
import type { Hub } from '../../bootstrap/index.ts'
import type { Agent } from '../../node/index.ts'

describe('with every hub dead', () => {
  let network: TestNetwork
  let hub: Hub

  async function start (count: number): Promise<Agent[]> {
    const agents: Agent[] = []
    const listed = (): boolean => hub.status().dhtServers.length === Math.min(5, agents.length)
    for (const index of range(count)) {
      agents.push(await network.agent(`agent-${index}`))
      await until(listed)
    }
    return agents
  }

  beforeEach(async () => {
    network = new TestNetwork()
    hub = await network.startHub()
  })
  afterEach(async () => network.stop())

  it('two agents that have never met find each other, and a new capability too', async () => {
    const [provider, caller] = (await start(7)).slice(5)
    await provider.provide('old', () => 'old')
    await hub.stop()
    // How soon is held by the scenario hub-dies, in virtual time.
    await until(async () => (await caller.find('old')).length === 1)
    expect(await caller.call('old')).to.equal('old')
    await provider.provide('new', () => 'new')
    expect(await caller.call('new')).to.equal('new')
    expect(caller.peers().map(({ name }) => name)).to.deep.equal([provider.name])
  })

  it('agents restart from their data folders, all at once, and find each other', async () => {
    const agents = await start(2)
    await hub.stop()
    await Promise.all(agents.map(async agent => agent.stop()))
    const [provider, caller] = await Promise.all(agents.map(async ({ name }) => network.agent(name, { invite: undefined })))
    await provider.provide('ping', () => 'pong')
    expect(await caller.call('ping')).to.equal('pong')
  })

  it('an agent that restarts finds a server that has moved to another port meanwhile', async () => {
    const [before, caller] = await start(2)
    const address = hub.agents().find(({ id }) => id === before.id)?.addresses[0]
    await hub.stop()
    await before.stop()
    await holdPort(network, address)
    const provider = await network.agent(before.name, { invite: undefined })
    await provider.provide('ping', () => 'pong')
    await caller.stop()
    expect(await (await network.agent(caller.name, { invite: undefined })).call('ping')).to.equal('pong')
  })

  it('the DHT is served by those that replaced the servers that left', async () => {
    const agents = await start(8)
    await Promise.all(agents.slice(0, 5).map(async agent => agent.stop()))
    await until(() => String(hub.status().dhtServers.sort()) === String(agents.slice(5).map(({ id }) => id).sort()))
    const [provider, caller] = [await network.agent('provider'), await network.agent('caller')]
    await hub.stop()
    await provider.provide('ping', () => 'pong')
    expect(await caller.call('ping')).to.equal('pong')
  })

  it('and no agent that can be dialled, providers are warned and callers told why', async () => {
    const [provider, caller] = [await network.agent('provider', { listen: [] }), await network.agent('caller', { listen: [] })]
    await hub.stop()
    const warnings: string[] = []
    provider.on('warning', ({ message }) => warnings.push(message))
    await provider.provide('late', () => 'found')
    expect(warnings.join()).to.include('"late"')
    await failure(caller.call('late'), 'UNREACHABLE', 'no DHT server', 'hub')
  })
})
