import { expect } from 'aegir/chai'
import { ReachError } from '../../../node/index.ts'
import { inTurn, tally, withFleet } from '../../fixtures/fleet.ts'
import { HeldHandler } from '../../fixtures/held-handler.ts'
import { collect, failure, range } from '../../fixtures/outcomes.ts'
import type { Agent } from '../../../node/index.ts'
import type { Fleet } from '../../fixtures/fleet.ts'

const marked = (marks: object): Error => Object.assign(new Error('the database is down'), marks)

describe('retries and breakers', () => {
  let fleet: Fleet
  let caller: Agent

  withFleet(async started => {
    fleet = started
    caller = await fleet.caller()
  })

  const outcome = async (input?: unknown): Promise<unknown> => caller.call('work', input).catch((err: ReachError) => err.code)

  it('tries a retryable error five times, with waits that double, each time as a new call', async () => {
    const provider = await fleet.provider('a', { breaker: false }, () => { throw marked({ retryable: true }) })
    const [waits, runs]: [number[], Set<string>] = [[], new Set()]
    caller.on('call:retry', ({ wait }) => waits.push(wait))
    provider.on('run:start', ({ run }) => runs.add(run))

    expect(await failure(caller.call('work'), 'HANDLER_FAILED', 'the database is down')).to.include({ retryable: true })
    expect(waits).to.deep.equal([1, 2, 4, 8])
    expect(runs.size).to.equal(5)
  })

  it('moves a retry to another provider with no wait, however many fail at once', async () => {
    await Promise.all([fleet.provider('bad', {}, () => { throw marked({ retryable: true }) }), fleet.provider('good')])
    caller.on('call:retry', () => expect.fail('it waited'))

    expect(tally(await Promise.all(range(60).map(outcome)))).to.deep.equal({ good: 60 })
  })

  it('repeats no plain error, unknown outcome or stream that has begun, and waits past no deadline', async () => {
    await fleet.provider('a', { breaker: false }, function * (_, input) {
      if (input === 'begun') { yield 1 }
      if (input === 'late') { throw new ReachError('RATE_LIMITED', 'later', { details: { retryAfter: 60_000 } }) }
      throw input === 'unknown' ? new ReachError('OUTCOME_UNKNOWN', 'who knows', { retryable: true }) : marked({ retryable: input === 'begun' })
    })

    await failure(caller.call('work', 'plain'), 'HANDLER_FAILED')
    await failure(caller.call('work', 'unknown'), 'OUTCOME_UNKNOWN')
    await failure(collect(caller.stream('work', 'begun')), 'HANDLER_FAILED')
    await failure(caller.call('work', 'late', { timeout: 50_000 }), 'RATE_LIMITED')
    expect(fleet.runs).to.have.length(4)
  })

  it('holds retries to a budget, and counts those that it turns away', async () => {
    await fleet.provider('a', { breaker: false }, () => { throw marked({ retryable: true }) })
    await inTurn(200, outcome)

    expect(fleet.runs.length).to.be.within(230, 240)
    expect(caller.stats().refusals['retry budget']).to.be.above(190)
  })

  it('opens after five failures in a row, lets one probe through, and closes when that succeeds', async () => {
    const held = new HeldHandler()
    const provider = await fleet.provider('a', {}, async (_, input, ctx) => input === 'fail' ? Promise.reject(marked({})) : held.handler(input, ctx))
    await provider.provide('other', () => 'fine')
    const states: string[] = []
    caller.on('breaker', ({ state }) => states.push(state))

    expect(tally(await inTurn(8, async () => outcome('fail')))).to.deep.equal({ HANDLER_FAILED: 5, UNAVAILABLE: 3 })
    expect(await caller.call('other')).to.equal('fine')
    fleet.time += 5000
    expect(await inTurn(2, async () => outcome('fail'))).to.deep.equal(['HANDLER_FAILED', 'UNAVAILABLE'])
    fleet.time += 5000
    await failure(caller.call('work'), 'UNAVAILABLE', 'Try again in 5 s')

    fleet.time += 5000
    const probe = caller.call('work', 'probe')
    expect(await outcome()).to.equal('UNAVAILABLE')
    held.release()
    expect([await probe, await outcome('next')]).to.deep.equal(['probe', 'next'])
    expect(states).to.deep.equal(['open', 'closed'])
  })

  it('opens at 40% of the last 30 s, and takes a provider\'s own settings', async () => {
    const work = (name: string, input: unknown): string => {
      if (input === true) { throw marked({}) }
      return name
    }
    const provider = await fleet.provider('a', {}, work)
    await inTurn(9, async index => outcome(index % 2 === 1))
    fleet.time += 31_000
    expect((await inTurn(12, async index => outcome(index % 2 === 1))).indexOf('UNAVAILABLE')).to.equal(10)

    await provider.stop()
    await fleet.provider('b', { breaker: { consecutive: 2, cooldown: 100 } }, work)
    await caller.find('work')
    expect(await inTurn(3, async () => outcome(true))).to.deep.equal(['HANDLER_FAILED', 'HANDLER_FAILED', 'UNAVAILABLE'])
    fleet.time += 100
    expect(await outcome()).to.equal('b')
  })

  it('holds neither bad input, a deliberate error nor a cancellation against a provider', async () => {
    const held = new HeldHandler()
    await fleet.provider('a', {}, async (_, input, ctx) => {
      if (input === 'hold') { return held.handler(input, ctx) }
      throw input === 'bad' ? new ReachError('INVALID_INPUT', 'no such order') : marked({ expected: true })
    })
    await inTurn(6, async () => failure(caller.call('work', 'bad'), 'INVALID_INPUT'))
    await inTurn(6, async () => failure(caller.call('work', 'no'), 'HANDLER_FAILED'))
    const controller = new AbortController()
    const cancelled = Promise.all(range(6).map(async () => failure(caller.call('work', 'hold', { signal: controller.signal }), 'CANCELLED')))
    await held.started(6)
    controller.abort()
    await cancelled

    expect((await caller.find('work'))[0]).to.include({ breaker: 'closed', successRate: 1 })
  })
})
