import { cpSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { diskStorage } from '../../node/platform/disk-storage.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { nextEvent } from '../fixtures/next-event.ts'
import { failure, range, until } from '../fixtures/outcomes.ts'
import type { ReachHub } from '../../bootstrap/hub.ts'
import type { Hub, HubOptions } from '../../bootstrap/index.ts'
import type { Agent } from '../../node/index.ts'

describe('several hubs', () => {
  let network: TestNetwork
  let first: Hub
  let second: Hub
  /** From before there was a second hub. */
  let oldInvite: string

  const start = async (name: string, options: HubOptions = {}): Promise<Hub> => network.startHub({ dataDir: join(network.home, name), ...options })
  /** On a host of its own, where it finds no hub's notice. */
  const remote = async (name: string, invite?: string): Promise<Agent> => network.agent(name, { invite }, { storage: diskStorage(join(network.home, 'hosts', name)) })
  /** Only its issuer redeems a limited invite, so the agent starts at that hub. */
  const at = async (hub: Hub, name: string): Promise<Agent> => remote(name, await hub.invite({ uses: 1 }))
  const stateAt = (hub: Hub, agent: Agent): string | undefined => hub.agents().find(({ id }) => id === agent.id)?.state
  const linked = async (...hubs: Hub[]): Promise<void> => until(() => hubs.every(hub => hub.status().hubs.filter(({ connected }) => connected).length === hubs.length - 1))

  beforeEach(async () => {
    network = new TestNetwork()
    first = await start('first')
    oldInvite = await first.invite()
    second = await start('second', { invite: await first.invite({ hub: true }) })
    await linked(first, second)
  })
  afterEach(async () => network.stop())

  it('are one network, in which a provider at one hub is found at another', async () => {
    expect([second.network, second.isNewNetwork]).to.deep.equal([first.network, false])
    const [provider, caller] = [await at(first, 'provider'), await at(second, 'caller')]
    expect([first.status().joined, second.status().joined]).to.deep.equal([1, 1])
    await provider.provide('ping', () => 'pong')
    await until(() => second.status().capabilities === 1)
    expect(await caller.call('ping')).to.equal('pong')
    await provider.stop()
    await until(async () => (await caller.find('ping')).length === 0)
    expect(second.status()).to.deep.include({ members: 2, agents: { online: 1, suspect: 0, offline: 1 } })
  })

  it('give a new hub the directory, the roll, the revocations and the documents before it serves', async () => {
    await (await at(second, 'provider')).provide('ping', () => 'pong')
    await at(first, 'outcast')
    await first.revoke('outcast')
    await (second as ReachHub).publishDocument('rules', 1)
    await until(() => first.status().capabilities === 1)
    const third = await start('third', { invite: await first.invite({ hub: true }) })
    expect(third.status()).to.include({ members: 1, revoked: 1, capabilities: 1 })
    await linked(first, second, third)
  })

  it('revoke by name at any hub, and close the invite at all of them', async () => {
    const invite = await first.invite()
    const [outcast, provider] = [await remote('outcast', invite), await at(first, 'provider')]
    await provider.provide('ping', () => 'pong')
    await until(() => second.status().members === 2)
    await Promise.all([nextEvent(first, 'member', { state: 'revoked' }), second.revoke('outcast')])
    await failure(outcast.call('ping'), 'DENIED', 'revoked')
    await second.stop()
    await failure(remote('again', invite), 'DENIED', 'closed')
  })

  it('keep a name that any of them has reserved', async () => {
    await first.invite({ name: 'billing' })
    await at(first, 'witness')
    await until(() => second.status().members === 1)
    await first.stop()
    await failure(remote('billing', await second.invite()), 'DENIED', 'reserved')
  })

  it('move agents to a hub that they were never told of, with no change of presence', async () => {
    const agents = await Promise.all(range(4).map(async index => remote(`agent-${index}`, oldInvite)))
    await until(() => second.status().agents.online === 4)
    const changes: string[] = []
    second.on('member', ({ state }) => changes.push(state))
    await Promise.all([...agents.map(async agent => nextEvent(agent, 'hub', { id: second.id, connected: true })), first.stop()])
    expect([second.status().joined, changes]).to.deep.equal([4, []])

    await agents[0].stop()
    expect(stateAt(second, await remote('agent-0'))).to.equal('online')
  })

  it('redeem any hub\'s unlimited invite, and leave a limited one to its issuer', async () => {
    const [open, limited] = [await first.invite(), await first.invite({ uses: 1 })]
    await first.stop()
    await remote('open', open)
    await network.agent('beside', { invite: oldInvite })
    await failure(network.agent('limited', { invite: limited }), 'UNREACHABLE', 'only by the hub that made it')
    await start('first')
    await network.agent('limited', { invite: limited })
    await failure(network.agent('another', { invite: limited }), 'DENIED', 'spent')
  })

  it('tell a hub that was restored from a backup which uses were spent since', async () => {
    const limited = await first.invite({ uses: 1 })
    await first.stop()
    cpSync(join(network.home, 'first'), join(network.home, 'backup'), { recursive: true })
    first = await start('first')
    await remote('one', limited)
    await until(() => second.status().members === 1)
    await first.stop()
    rmSync(join(network.home, 'first'), { recursive: true })
    const restored = await start('backup')
    await until(() => restored.status().members === 1)
    await failure(remote('two', limited), 'DENIED', 'spent')
  })

  it('retire a hub that is revoked, and sign again what it wrote', async () => {
    await (second as ReachHub).publishDocument('rules', 1)
    const agent = await at(second, 'agent')
    await until(() => first.status().members === 1)
    await Promise.all([nextEvent(agent, 'document', { name: 'rules', hub: first.id }), first.revoke(second.id)])
    await until(() => first.status().joined === 1)
    expect(first.status().hubs).to.deep.equal([])
  })

  it('are added by the root key alone, and say what is wrong with any other invite', async () => {
    await failure(second.invite({ hub: true }), 'DENIED', 'root key')
    await failure(first.invite({ hub: true, tenant: 'acme' }), 'INVALID_CONFIG', 'no name, tenant')
    await failure(start('third', { invite: oldInvite }), 'INVALID_CONFIG', 'reach invite --hub')
    await failure(remote('agent', await first.invite({ hub: true })), 'INVALID_CONFIG', 'admits a hub')
    const once = await first.invite({ hub: true, uses: 1 })
    await (await start('third', { invite: once })).stop()
    await failure(start('fourth', { invite: once }), 'DENIED', 'spent')
    await (await start('other')).stop()
    await failure(start('other', { invite: once }), 'INVALID_CONFIG', 'another network')
    expect((await start('third')).network).to.equal(first.network)
  })
})
