import { expect } from 'aegir/chai'
import { ForeignPeer } from '../fixtures/foreign-peer.ts'
import { HeldHandler } from '../fixtures/held-handler.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { failure, until } from '../fixtures/outcomes.ts'
import type { Hub } from '../../bootstrap/index.ts'
import type { Agent } from '../../node/index.ts'

describe('revocation', () => {
  let network: TestNetwork
  let hub: Hub
  let provider: Agent
  let caller: Agent
  let held: HeldHandler

  beforeEach(async () => {
    network = new TestNetwork()
    hub = await network.startHub()
    provider = await network.agent('provider')
    caller = await network.agent('caller')
    held = new HeldHandler()
    await provider.provide('held', held.handler)
  })
  afterEach(async () => network.stop())

  it('cuts off a caller on its open connection, and cancels what it has running', async () => {
    const running = failure(caller.call('held'), 'OUTCOME_UNKNOWN', 'revoked')
    await held.started()
    expect(await hub.revoke('caller')).to.deep.equal([{ id: caller.id, name: 'caller', tenant: 'default' }])
    expect((await held.aborted()).message).to.include('revoked')
    await running
    await failure(caller.call('held'), 'DENIED', 'revoked')
    await failure(caller.provide('more', () => {}), 'DENIED', 'revoked')
    expect(held.runs).to.have.length(1)
    expect(provider.peers()).to.deep.equal([])
  })

  it('sends a revoked provider no more input, and takes no answer from it', async () => {
    const running = failure(caller.call('held'), 'OUTCOME_UNKNOWN', 'revoked')
    await held.started()
    await hub.revoke(provider.id)
    await running
    await failure(caller.call('held'), 'NO_PROVIDER')
    expect(held.runs).to.have.length(1)
    expect(hub.status()).to.include({ members: 1, revoked: 1, capabilities: 0 })
  })

  it('holds after the hub and the member restart, even with a new invite, and names the folder to clear', async () => {
    await hub.revoke('caller')
    await Promise.all([caller.stop(), hub.stop()])
    await network.startHub()
    await failure(network.agent('caller', { invite: undefined }), 'DENIED', 'revoked')
    await failure(network.agent('caller'), 'DENIED', 'revoked', network.home)
    await network.agent('caller', { dataDir: false })
  })

  it('reaches an agent that was away, which remembers it with no hub', async () => {
    const peer = await ForeignPeer.enrolled(network)
    await provider.stop()
    await hub.revoke('foreign')
    const back = await network.agent('provider', { invite: undefined })
    const listen = hub.agents().find(({ id }) => id === back.id)?.addresses
    await back.stop()
    await hub.stop()
    await network.agent('provider', { invite: undefined, listen })
    expect((await peer.greet(back.id)).error?.details).to.deep.equal({ reason: 'revoked' })
  })

  it('takes every replica of a name, and closes their invite to new keys but not to its other members', async () => {
    const invite = await hub.invite()
    const [sibling] = await Promise.all(['sibling', 'worker', 'worker'].map(async name => network.agent(name, { invite })))
    expect(await hub.revoke('worker')).to.have.length(2)
    await failure(network.agent('newcomer', { invite }), 'DENIED', 'closed')
    await sibling.stop()
    await network.agent('sibling', { invite })
    await until(() => hub.status().agents.online === 3)
  })

  it('still admits agents beside the hub after one of them is revoked', async () => {
    await network.agent('first', { invite: undefined })
    await hub.revoke('first')
    expect(await network.agent('second', { invite: undefined })).to.include({ tenant: 'default' })
  })

  it('revokes nobody when the name is unknown or stands for several tenants', async () => {
    const namesake = await network.agent('caller', { invite: await hub.invite({ tenant: 'acme' }) })
    await failure(hub.revoke('calller'), 'INVALID_INPUT', 'Did you mean "caller"?')
    await failure(hub.revoke('caller'), 'INVALID_INPUT', 'several tenants')
    await failure(hub.revoke(hub.id), 'INVALID_INPUT', 'itself')
    expect((await hub.revoke('caller', { tenant: 'acme' })).map(({ id }) => id)).to.deep.equal([namesake.id])
    expect(hub.status().revoked).to.equal(1)
  })
})
