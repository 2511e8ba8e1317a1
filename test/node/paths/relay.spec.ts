import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { startRelay } from '../../../bootstrap/relay/start-relay.ts'
import { MiB } from '../../../protocols/limits.ts'
import { LOOPBACK, TestNetwork } from '../../fixtures/network.ts'
import { nextEvent } from '../../fixtures/next-event.ts'
import { failure, until } from '../../fixtures/outcomes.ts'
import { Proxy } from '../../fixtures/proxy.ts'
import type { Relay, RelayOptions } from '../../../bootstrap/index.ts'
import type { Agent } from '../../../node/index.ts'

const HIDDEN = { listen: [] }
/** Nothing listens on port 1. */
const WRONG = { announce: '/ip4/127.0.0.1/tcp/1' }

const pathOf = (from: Agent, to: Agent): string | undefined => from.peers().find(({ id }) => id === to.id)?.path

describe('relays', () => {
  let network: TestNetwork

  beforeEach(() => { network = new TestNetwork() })
  afterEach(async () => network.stop())

  async function relay (options: RelayOptions = {}): Promise<Relay> {
    const started = await startRelay({ listen: LOOPBACK, invite: await network.hub.invite({ relay: true }), ...options }, network.platform)
    network.onStop(async () => started.stop())
    return started
  }

  async function hiddenPair (): Promise<[Agent, Agent]> {
    const [caller, provider] = await Promise.all([network.agent('caller', HIDDEN), network.agent('provider', HIDDEN)])
    await provider.provide('echo', input => input)
    return [caller, provider]
  }

  it('carries calls, small and large, between agents that listen nowhere', async () => {
    const hub = await network.startHub()
    const [caller, provider] = await hiddenPair()
    const large = randomBytes(10 * MiB)

    expect(await caller.call('echo', 'hello')).to.equal('hello')
    expect(large.equals(await caller.call('echo', large) as Uint8Array)).to.equal(true)
    expect([pathOf(caller, provider), pathOf(provider, caller)]).to.deep.equal(['relay', 'relay'])
    expect(caller.peers()[0].rtt).to.be.above(0)
    expect(hub.status().relay).to.deep.equal({ reservations: 2, circuits: 1 })
  })

  it('tells a revoked caller why it is not carried', async () => {
    const hub = await network.startHub()
    const [caller] = await hiddenPair()
    await caller.call('echo', 'hello')
    const cutOff = nextEvent(caller, 'warning')
    await hub.revoke('caller')
    await cutOff
    await failure(caller.call('echo', 'again'), 'DENIED', 'revoked')
  })

  it('reserves nothing on a one-host network, and frees a reservation with its connection', async () => {
    const hub = await network.startHub()
    const [, hidden] = await Promise.all([network.agent('open'), network.agent('hidden', HIDDEN)])
    expect(hub.status().relay.reservations).to.equal(1)

    await hidden.stop()
    await until(() => hub.status().relay.reservations === 0)
  })

  it('moves a stream to the dialled-back connection with no item lost or repeated', async () => {
    const hub = await network.startHub()
    const [caller, provider] = await Promise.all([network.agent('caller'), network.agent('provider', HIDDEN)])
    let [runs, sent] = [0, 0]
    await provider.provide('count', async function * () {
      runs++
      while (hub.status().relay.circuits > 0) { yield sent++ }
    })

    let next = 0
    for await (const item of caller.stream('count')) { expect(item).to.equal(next++) }
    expect({ runs, next }).to.deep.equal({ runs: 1, next: sent })
    expect(sent).to.be.above(0)
    expect([pathOf(caller, provider), pathOf(provider, caller)]).to.deep.equal(['direct', 'direct'])
  })

  it('carries the calls to a wrongly announced agent, and tells its operator and the hub\'s', async () => {
    const hub = await network.startHub()
    const atHub = nextEvent(hub, 'warning')
    const provider = await network.agent('provider', WRONG)
    const atAgent = nextEvent(provider, 'warning')
    await provider.provide('echo', input => input)

    expect(await (await network.agent('caller', HIDDEN)).call('echo', 1)).to.equal(1)
    for (const { message } of await Promise.all([atHub, atAgent])) { expect(message).to.include('"provider" announces 127.0.0.1:1, where the hub cannot reach it') }
  })

  it('finishes a running call, once, across a restart of the only relay', async () => {
    const hub = await network.startHub()
    const [caller, provider] = await hiddenPair()
    const [started, release] = [Promise.withResolvers<void>(), Promise.withResolvers<string>()]
    let runs = 0
    await provider.provide('wait', async () => {
      runs++
      started.resolve()
      return release.promise
    })
    const result = caller.call('wait')
    await started.promise

    await hub.stop()
    release.resolve('done')
    await network.startHub()
    expect({ result: await result, runs }).to.deep.equal({ result: 'done', runs: 1 })
  })

  it('keeps a second reservation on a relay of its own, which carries calls with no hub', async () => {
    const hub = await network.startHub()
    const own = await relay()
    const [caller, provider] = await hiddenPair()
    await until(() => own.status().reservations === 2)
    await until(() => hub.agents().some(({ id, addresses }) => id === provider.id && addresses.length === 2))
    await caller.find('echo')

    await hub.stop()
    expect(await caller.call('echo', 1)).to.equal(1)
    expect(own.status().circuits).to.equal(1)
  })

  it('replaces a connection to a relay that died in silence, and reserves on the new one', async () => {
    const hub = await network.startHub()
    const [own, proxy] = [await relay(), new Proxy(network)]
    const provider = await network.agent('provider', HIDDEN)
    await provider.provide('echo', input => input)
    await until(() => hub.agents().some(({ id, addresses }) => id === provider.id && addresses.length === 2))
    const caller = await network.agent('caller', HIDDEN, proxy.platform)
    await Promise.all([caller.find('echo'), until(() => own.status().reservations === 2)])
    const isReserved = async (): Promise<boolean> => (await caller.diagnose()).some(({ check, status }) => check === 'relays' && status === 'ok')
    await isReserved()
    await Promise.all([nextEvent(caller, 'hub', { connected: false }), hub.stop()])

    proxy.stall()
    await until(async () => caller.call('echo', true).catch(() => false) as Promise<boolean>)
    await until(isReserved)
  })

  it('reserves again after a relay restarts on another port', async () => {
    await network.startHub()
    const dataDir = join(network.home, 'relay')
    const first = await relay({ dataDir })
    await network.agent('hidden', HIDDEN)
    await until(() => first.status().reservations === 1)

    await first.stop()
    const second = await relay({ dataDir, invite: undefined })
    expect(second.id).to.equal(first.id)
    await until(() => second.status().reservations === 1)
  })

  it('slows a member to its rate, and drops nothing', async () => {
    await network.startHub({ relayRate: 4 * MiB })
    const [caller] = await hiddenPair()
    const large = randomBytes(3 * MiB)
    const before = performance.now()

    expect(large.equals(await caller.call('echo', large) as Uint8Array)).to.equal(true)
    expect(performance.now() - before).to.be.above(500)
  })

  it('takes only a relay\'s invite, and gives that to no agent', async () => {
    const hub = await network.startHub()
    await expect(relay({ invite: await hub.invite() })).to.be.rejectedWith('admits an agent, not a relay. Make one with `reach invite --relay`')
    await expect(network.agent('agent', { invite: await hub.invite({ relay: true }) })).to.be.rejectedWith('admits a relay, not an agent')
  })

  describe('diagnose', () => {
    const verdicts = async (agent: Agent, name?: string): Promise<Record<string, string>> => Object.fromEntries((await agent.diagnose(name)).map(({ check, status }) => [check, status]))

    it('finds nothing wrong with a healthy agent and the path to it', async () => {
      await network.startHub()
      const [doctor] = await Promise.all([network.agent('doctor', HIDDEN), network.agent('patient')])
      expect(await verdicts(doctor, 'patient')).to.deep.equal({ hub: 'ok', credential: 'ok', clock: 'ok', addresses: 'ok', relays: 'ok', nat: 'ok', path: 'ok' })
    })

    it('names a wrong address, a skewed clock and a relayed path', async () => {
      await network.startHub()
      const clock = { ...network.platform.clock, now: () => Date.now() + 300_000 }
      const [doctor] = await Promise.all([network.agent('doctor', HIDDEN), network.agent('patient', WRONG, { clock })])
      expect(await verdicts(doctor, 'patient')).to.include({ addresses: 'fail', clock: 'warn', path: 'warn' })
    })

    it('says when the hub is gone, and shows no agent of another tenant', async () => {
      const hub = await network.startHub()
      const [doctor] = await Promise.all([network.agent('doctor'), network.agent('patient', { invite: await hub.invite({ tenant: 'other' }) })])
      expect((await doctor.diagnose('patient'))[0].detail).to.include('no agent of tenant "default" that is online is named "patient"')

      await Promise.all([nextEvent(doctor, 'hub', { connected: false }), hub.stop()])
      expect(await verdicts(doctor)).to.include({ hub: 'fail', credential: 'ok' })
    })
  })
})
