import { noChoice } from './no-choice.ts'
import type { Adapters } from './adapters.ts'
import type { Candidate } from './candidate.ts'
import type { Choice } from './choice.ts'
import type { Pool } from './pool.ts'
import type { CachedCapability, Explanation, Measures } from '../../protocols/routing.ts'

export function measuresOf (candidate: Candidate, now: number): Measures {
  const { latency, successRate, calls, rating, weight, breaker } = candidate
  return {
    load: candidate.load(now),
    latency: latency === Infinity ? undefined : latency,
    successRate: calls === 0 ? undefined : successRate,
    rating: rating?.score,
    raters: rating?.raters ?? 0,
    weight,
    breaker: breaker.state(now)
  }
}

function describe (candidate: Candidate, now: number): Measures & { id: string, name: string, version?: string } {
  const { id, name, capability: { version } } = candidate.offer
  return { id, name, version, ...measuresOf(candidate, now) }
}

function whyDropped (choice: Choice, candidate: Candidate, now: number): string | undefined {
  if (!choice.isPresent(candidate)) { return `it is ${candidate.offer.known.presence}` }
  return choice.selection.fault(candidate, now) ?? (candidate.breaker.state(now) === 'open' ? 'its breaker is open' : undefined)
}

function policyOf ({ decision: { fixed, candidates } }: Pool): Pick<Explanation, 'policy'> {
  if (fixed !== undefined && fixed.name === undefined) { return {} }
  const rules = candidates.map(({ name = '', allows, condition }) => ({ name, action: allows ? 'allow' as const : 'deny' as const, ...condition === undefined || name.endsWith('#default') ? {} : { condition } }))
  return { policy: { verdict: fixed === undefined ? 'depends' : rules[0].action, rules } }
}

/** What the next call would do. It moves no turn, and pins no session. */
export function explain (choice: Choice, adapters: Adapters, now: number): Explanation {
  const { pool, session } = choice
  const rotation = pool.rotation(choice.selection).fork()
  const chosen = choice.next(rotation, now)
  rotation.survey(choice, now)
  const { tolerated } = rotation
  const merits = new Map(rotation.candidates.filter(candidate => choice.standing(candidate, now) === 'ready').map(candidate => [candidate, candidate.merit(tolerated)]))
  const total = [...merits.values()].reduce((sum, merit) => sum + merit, 0)

  const whyKept = (candidate: Candidate): string => [
    ...merits.has(candidate) ? [] : [`a last resort, since it ${candidate.offer.capability.unwell === true ? 'keeps failing its probes' : 'is not answering or is stopping'}`],
    ...candidate.breaker.isClosed ? [] : ['due a probe, since its breaker is half open'],
    ...candidate.isSlow(tolerated) ? ['slow'] : [],
    ...candidate.successRate < 0.9 ? ['failing'] : [],
    ...candidate.load(now) >= candidate.concurrency ? ['full'] : [],
    ...adapters.find(candidate, now) === undefined ? [] : ['through an adapter']
  ].join('; ') || 'ready'
  const candidates = pool.candidates.map(candidate => {
    const dropped = whyDropped(choice, candidate, now)
    return { ...describe(candidate, now), kept: dropped === undefined, reason: dropped ?? whyKept(candidate), share: total === 0 ? 0 : (merits.get(candidate) ?? 0) / total }
  }).concat(pool.barred.map(({ offer: { id, name }, rule }) => (
    { id, name, load: 0, raters: 0, weight: 0, breaker: 'closed', kept: false, reason: `the policy does not let it provide this (${rule})`, share: 0 }
  )))

  const { capability, tenant } = pool.roster
  if (chosen === undefined) {
    const { code, message } = noChoice(choice, now)
    return { capability, tenant, ...policyOf(pool), candidates, error: { code, message } }
  }
  const bySession = chosen === choice.home(now) ? 'it holds the session' : 'the session hashes to it'
  const byTurn = merits.size > 1 ? 'it is next, by share and load' : 'it is the only one left'
  const reason = session === undefined ? byTurn : bySession
  const { id, name, latency } = describe(chosen, now)
  return { capability, tenant, ...policyOf(pool), candidates, choice: { id, name, reason, expectedLatency: latency } }
}

export function inspect (pool: Pool, now: number): CachedCapability {
  const { tenant, capability } = pool.roster
  const providers = pool.candidates.map(candidate => {
    const { breaker, offer: { known: { presence, source, heardAt } } } = candidate
    return { ...describe(candidate, now), presence, source, age: now - heardAt, probeIn: breaker.isClosed ? undefined : Math.max(0, breaker.probeAt - now) }
  })
  return { tenant, capability, providers }
}
