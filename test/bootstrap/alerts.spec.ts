import { expect } from 'aegir/chai'
import { DAY, MINUTE, SECOND } from '../../protocols/limits.ts'
import { answering, crowd, hubs, outcomeOf } from '../../sim/cast.ts'
import { createSim } from '../../sim/index.ts'
import type { Alert, Hub } from '../../bootstrap/index.ts'
import type { Agent } from '../../node/index.ts'
import type { Sim } from '../../sim/index.ts'

describe('alerts', () => {
  let sim: Sim
  let hub: Hub
  let caller: Agent

  beforeEach(async () => {
    sim = createSim()
    hub = await sim.hub()
    caller = await sim.agent({ name: 'caller' })
  })
  afterEach(async () => sim.stop())

  const standing = (at = hub): Alert[] => at.alerts().filter(({ cleared }) => cleared === undefined)
  const story = (at = hub): string[] => sim.events('alert', at).map(({ kind, cleared }) => `${cleared === undefined ? 'raised' : 'cleared'} ${kind}`)

  /** The alert is raised, stands for longer than any lease without a repeat, and clears once `mend` has run. */
  async function expectOnce (kind: Alert['kind'], message: RegExp, mend: () => unknown): Promise<void> {
    await sim.until(() => standing().length > 0, MINUTE)
    expect(standing()[0].message).to.match(message)
    await sim.advance(3 * MINUTE)
    expect(story()).to.deep.equal([`raised ${kind}`])
    await mend()
    await sim.until(() => standing().length === 0, 30 * SECOND)
    expect(story()).to.deep.equal([`raised ${kind}`, `cleared ${kind}`])
  }

  it('raises none for a busy provider, a slow handler or an orderly stop', async () => {
    const provider = await sim.agent(answering('provider', 'work', 2 * MINUTE))
    await caller.call('work')
    expect(hub.agents().find(({ id }) => id === provider.id)?.probe).to.include({ missed: 0 }).and.to.have.property('rtt').that.is.above(0)
    await provider.stop()
    await sim.advance(2 * MINUTE)
    expect(story()).to.deep.equal([])
  })

  it('shows an alert and its end in the hub\'s log, and counts it in its metrics meanwhile', async () => {
    const entries: Array<Record<string, unknown>> = []
    const note = (fields: object): void => { entries.push({ ...fields }) }
    const logged = await sim.hub({ invite: await hub.invite({ hub: true }), logger: { debug () {}, warn () {}, info: note, error: note } })
    await caller.call('absent').catch(() => {})
    await sim.until(() => standing(logged).length > 0, MINUTE)
    expect(await logged.metrics()).to.include('reach_alerts{kind="missing-capability"} 1\n')

    await sim.agent(answering('provider', 'absent'))
    await sim.until(() => standing(logged).length === 0, MINUTE)
    expect(await logged.metrics()).to.include('reach_alerts{kind="missing-capability"} 0\n')
    expect(entries.filter(({ event }) => event === 'alert').map(({ state, capability }) => [state, capability])).to.deep.equal([['raised', 'absent'], ['cleared', 'absent']])
  })

  it('tells of a frozen provider', async () => {
    const provider = await sim.agent(answering('provider', 'work'))
    await sim.advance(5 * SECOND)
    sim.pause(provider)
    await expectOnce('missed-probes', /"provider" has missed 3 probes in a row: it did not answer/, () => { sim.resume(provider) })
  })

  it('tells of a provider that crashed, until one of its name is back', async () => {
    const provider = await sim.agent(answering('provider', 'work'))
    await sim.advance(5 * SECOND)
    sim.crash(provider)
    await expectOnce('missed-probes', /did not say that it was stopping/, async () => sim.agent({ ...answering('provider', 'work'), dataDir: false }))
  })

  it('probes more providers than it may at once, and one that began to provide long after it joined', async () => {
    let checks = 0
    await sim.advance(MINUTE)
    await crowd(sim, 41, index => answering(`provider-${index}`, 'work'))
    await caller.provide('late', { health: () => { checks++ } }, () => 'done')
    await sim.advance(30 * SECOND)
    expect(hub.agents().filter(({ probe }) => probe?.rtt !== undefined)).to.have.length(42)
    expect(checks).to.equal(2)
  })

  it('tells of a failing health check with its secrets masked, and keeps its only provider in use', async () => {
    let isDown = true
    const provider = await sim.agent({ name: 'provider' })
    await provider.provide('work', { health: () => { if (isDown) { throw new Error('no database at postgres://app:hunter2@db') } } }, () => 'done')
    await expectOnce('missed-probes', /for "work", its health check failed: no database at postgres:\/\/app:\[masked\]@db/, async () => {
      expect((await caller.explain('work')).candidates[0].reason).to.include('keeps failing its probes')
      expect(await caller.call('work')).to.equal('done')
      isDown = false
    })
  })

  it('starts no second health check while one hangs, and gets well again with no hub', async () => {
    const [provider, hung] = [await sim.agent({ name: 'provider' }), Promise.withResolvers<void>()]
    let checks = 0
    await provider.provide('work', { health: async () => { checks++; return hung.promise } }, () => 'done')
    await sim.until(() => standing().length > 0, MINUTE)
    expect([checks, standing()[0].message]).to.satisfy(([count, message]: [number, string]) => count === 1 && message.includes('took over 3 s'))
    sim.crash(hub)
    hung.resolve()
    await sim.advance(MINUTE)
    expect((await caller.explain('work')).candidates[0].reason).to.equal('ready')
  })

  it('tells of a dead letter once, though both ends hold it and restart, until it is retried', async () => {
    let isBroken = true
    const provider = await sim.agent({ name: 'provider', setup: async agent => agent.provide('work', () => { if (isBroken) { throw Object.assign(new Error('down'), { retryable: true }) } }) })
    const task = await caller.submit('work')
    await outcomeOf(task.result())
    await sim.until(() => standing().length > 0)
    await Promise.all([sim.restart(provider), sim.restart(caller)])
    await expectOnce('dead-letter', new RegExp(`task ${task.id} for "work" is a dead letter`), async () => {
      isBroken = false
      await hub.tasks.retry(task.id)
    })
  })

  it('tells of a capability that was called and is missing, and not of one that was only looked for', async () => {
    await sim.agent(answering('orders', 'orders.query'))
    await caller.find('optional.extra')
    await outcomeOf(caller.call('order.query'))
    await caller.stop()
    await expectOnce('missing-capability', /"caller" called "order.query".*renamed to "orders.query"/, async () => sim.agent(answering('old', 'order.query')))
  })

  it('counts a capability as missing while the policy bars its only provider', async () => {
    await sim.agent(answering('orders', 'orders.query'))
    await hub.applyPolicy({ policies: [{ tenant: 'default', rules: [{ action: 'allow', capabilities: '*' }] }] })
    await outcomeOf(caller.call('orders.query'))
    await expectOnce('missing-capability', /"caller" called "orders.query"/, async () => hub.applyPolicy({ policies: [] }))
  })

  it('takes only so many missing capabilities from one member', async () => {
    await Promise.all(Array.from({ length: 20 }, async (_, index) => outcomeOf(caller.call(`made.up.${index}`))))
    await sim.advance(10 * SECOND)
    expect([standing().length, hub.status().refusals['missing capabilities']]).to.deep.equal([16, 4])
  })

  it('tells of an open breaker once, however many callers have one', async () => {
    let isBroken = true
    await sim.agent({ name: 'provider', setup: async agent => agent.provide('work', () => { if (isBroken) { throw new Error('down') } }) })
    const callers = await crowd(sim, 3, () => ({ name: 'caller' }))
    for (let calls = 0; calls < 5; calls++) { await Promise.all(callers.map(async each => outcomeOf(each.call('work')))) }
    await expectOnce('open-breaker', /"work" on "provider" keeps failing/, async () => {
      isBroken = false
      await Promise.all(callers.map(async each => each.call('work')))
    })
  })

  it('tells of a wrong address', async () => {
    const lost = await sim.agent({ name: 'lost', announce: '/ip4/192.0.2.1/tcp/9000' })
    await expectOnce('wrong-address', /"lost" announces 192.0.2.1:9000/, async () => hub.revoke(lost.id))
  })

  it('tells of a credential that is not being renewed', async () => {
    sim.skew(hub, 5.5 * DAY)
    await expectOnce('expiring-credential', /the credential of "caller" ends at/, () => { sim.skew(caller, 5.5 * DAY) })
  })

  it('tells of a credential as it falls due, and of a newcomer\'s that is due already', async () => {
    await sim.advance(5 * SECOND)
    sim.skew(hub, 5.25 * DAY - MINUTE)
    await sim.advance(45 * SECOND)
    expect(story()).to.deep.equal([])
    await sim.until(() => standing().length === 1, 15 * SECOND)
    await caller.stop()
    await sim.until(() => standing().length === 0, 5 * SECOND)
    await sim.restart(caller)
    await sim.until(() => standing().length === 1, 5 * SECOND)
    expect(story()).to.deep.equal(['raised', 'cleared', 'raised'].map(step => `${step} expiring-credential`))
  })

  it('does not raise an alert again after the hub restarts', async () => {
    await sim.agent({ name: 'lost', announce: '/ip4/192.0.2.1/tcp/9000' })
    await sim.until(() => standing().length > 0)
    const before = standing()
    hub = await sim.restart(hub)
    await sim.advance(4 * MINUTE)
    expect([standing(), story()]).to.deep.equal([before, ['raised wrong-address']])
  })
})

describe('alerts among several hubs', () => {
  it('shows each on every hub', async () => {
    await using sim = createSim()
    const all = await hubs(sim, 3)
    await outcomeOf((await sim.agent({ name: 'caller' })).call('work'))
    await sim.until(() => all.every(hub => hub.alerts().length === 1))
    await sim.agent(answering('provider', 'work'))
    await sim.until(() => all.every(hub => hub.alerts()[0].cleared !== undefined), 10 * SECOND)
    expect(sim.events('alert')).to.have.length(6)
  })
})
