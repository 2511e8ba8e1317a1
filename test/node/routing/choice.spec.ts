import { expect } from 'aegir/chai'
import { inTurn, tally, withFleet } from '../../fixtures/fleet.ts'
import { HeldHandler } from '../../fixtures/held-handler.ts'
import { failure, range } from '../../fixtures/outcomes.ts'
import type { Agent } from '../../../node/index.ts'
import type { Fleet } from '../../fixtures/fleet.ts'

describe('choosing a provider', () => {
  let fleet: Fleet
  let caller: Agent

  withFleet(async started => {
    fleet = started
    caller = await fleet.caller()
  })

  it('spreads calls evenly over equal providers, one at a time and all at once', async () => {
    await Promise.all(['a', 'b', 'c'].map(async name => fleet.provider(name)))

    expect(tally(await inTurn(30, async () => caller.call('work')))).to.deep.equal({ a: 10, b: 10, c: 10 })
    expect(tally(await Promise.all(range(30).map(async () => caller.call('work'))))).to.deep.equal({ a: 10, b: 10, c: 10 })
  })

  it('follows declared weights, one at a time and all at once', async () => {
    await Promise.all([fleet.provider('big', { weight: 3 }), fleet.provider('small')])

    expect(tally(await inTurn(80, async () => caller.call('work'))).small).to.be.within(19, 21)
    expect(tally(await Promise.all(range(80).map(async () => caller.call('work')))).small).to.be.within(18, 22)
  })

  it('shuns a slow provider, and finds out when it is well again', async () => {
    let slowness = 10
    const work = (name: string): string => {
      fleet.time += name === 'slow' ? 10 * slowness : 10
      return name
    }
    await Promise.all(['a', 'b', 'c', 'slow'].map(async name => fleet.provider(name, {}, work)))
    expect(tally(await inTurn(100, async () => caller.call('work'))).slow).to.be.at.most(4)

    slowness = 1
    fleet.time += 11_000
    expect(tally(await inTurn(40, async () => caller.call('work'))).slow).to.be.within(9, 11)
  })

  it('learns from a reply that other callers keep a provider busy, and forgets it soon', async () => {
    const held = new HeldHandler()
    await Promise.all([fleet.provider('busy', {}, (name, input, ctx) => input === 'hold' ? held.handler(name, ctx) : name), fleet.provider('free')])
    const other = await fleet.caller('other')
    const holds = Promise.all(range(3).map(async () => other.call('work', 'hold', { to: 'busy' })))
    await held.started(3)

    expect(tally(await inTurn(20, async () => caller.call('work')))).to.deep.equal({ busy: 1, free: 19 })
    expect((await caller.find('work', { to: 'busy' }))[0]).to.include({ load: 3, successRate: 1, breaker: 'closed' })
    held.release()
    await holds
    fleet.time += 300
    expect(tally(await inTurn(20, async () => caller.call('work')))).to.deep.equal({ busy: 10, free: 10 })
  })

  it('filters by attributes and metrics, with an object or CEL', async () => {
    const work = (name: string): string => {
      fleet.time += name === 'good' ? 50 : 1
      return name
    }
    await fleet.provider('good', { attributes: { database: 'mysql', quality: 0.95, tags: ['eu'] } }, work)
    await fleet.provider('poor', { attributes: { database: 'mysql', quality: 0.5 } }, work)
    await fleet.provider('bare', {}, work)
    const names = async (where: string | Record<string, unknown>): Promise<string[]> => (await caller.find('work', { where })).map(({ name }) => name).sort()

    expect(tally(await inTurn(4, async () => caller.call('work', null, { where: 'database == "mysql" && quality > 0.9' })))).to.deep.equal({ good: 4 })
    expect(await names({ database: 'mysql' })).to.deep.equal(['good', 'poor'])
    expect(await names({ tags: ['eu'] })).to.deep.equal(['good'])
    expect(await names('!has(attributes.database)')).to.deep.equal(['bare'])
    expect(await names('latency < 20')).to.deep.equal(['bare', 'poor'])
    expect(await caller.call('work', null, { where: 'metrics.latency < 20 && rating >= 3 && database == "mysql"' })).to.equal('poor')
    expect(await inTurn(4, async () => caller.call('work', null, { where: 'latency < 20' }))).to.not.include('good')
    await failure(caller.call('work', null, { where: 'qualty > 0.9' }), 'NO_PROVIDER', 'matches the where option', 'qualty')
    await failure(caller.call('work', null, { where: 'quality >> 1' }), 'INVALID_CONFIG', 'where:', 'column 10')
  })

  it('takes a semver range, and says what there is when nothing fits', async () => {
    await Promise.all([fleet.provider('old', { version: '1.4.0' }), fleet.provider('new', { version: 'v2.1' }), fleet.provider('none')])

    expect(tally(await inTurn(3, async () => caller.call('work', null, { version: '^2' })))).to.deep.equal({ new: 3 })
    await failure(caller.call('work', null, { version: '>=3' }), 'VERSION_MISMATCH', '"1.4.0"', '"v2.1"')
    await failure(caller.call('work', null, { version: 'newest' }), 'INVALID_CONFIG', 'not a semver range')
    expect(fleet.runs).to.have.length(3)
  })

  it('sends a session to one provider from any caller, and keeps it there while that lives', async () => {
    const [first] = await Promise.all(['a', 'b', 'c'].map(async name => fleet.provider(name)))
    const homes = async (agent: Agent): Promise<unknown[]> => Promise.all(range(90).map(async index => agent.call('work', null, { session: `s${index}` })))
    const before = await homes(caller)
    expect(tally(before)).to.have.keys('a', 'b', 'c')
    expect(await homes(await fleet.caller('other'))).to.deep.equal(before)

    await fleet.provider('d')
    await caller.find('work')
    expect(await homes(caller)).to.deep.equal(before)
    await first.stop()
    const after = await homes(caller)
    expect(after).to.not.include('a')
    expect(after.filter((_, index) => before[index] !== 'a')).to.deep.equal(before.filter(name => name !== 'a'))
  })

  it('does not split a session because its provider is full', async () => {
    const held = new HeldHandler()
    await Promise.all(['a', 'b'].map(async name => fleet.provider(name, { concurrency: 1, queue: 0 }, async (_, __, ctx) => held.handler(name, ctx))))
    const first = caller.call('work', null, { session: 's' })
    await held.started()

    await failure(caller.call('work', null, { session: 's' }), 'OVERLOADED')
    held.release()
    expect(await caller.call('work', null, { session: 's' })).to.equal(await first)
  })

  it('explains the next call without making it or changing it', async () => {
    await Promise.all([fleet.provider('a', { version: '2.0.0' }), fleet.provider('b', { version: '2.0.0', weight: 3 }), fleet.provider('old', { version: '1.0.0' })])
    const { candidates } = await caller.explain('work', { version: '2' })
    expect(Object.fromEntries(candidates.map(({ name, kept, share }) => [name, [kept, share]]))).to.deep.equal({ a: [true, 0.25], b: [true, 0.75], old: [false, 0] })
    expect(fleet.runs).to.be.empty()

    await inTurn(8, async () => {
      const { choice } = await caller.explain('work', { version: '2' })
      expect(await caller.call('work', null, { version: '2' })).to.equal(choice?.name)
    })
  })
})
