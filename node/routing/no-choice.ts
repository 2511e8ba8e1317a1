import { quote } from '../../protocols/field-path.ts'
import { SECOND } from '../../protocols/limits.ts'
import type { Candidate } from './candidate.ts'
import type { Choice } from './choice.ts'
import type { Events } from '../../protocols/events.ts'
import type { Failure } from '../../protocols/failure.ts'

const SHOWN = 5

function listed (texts: string[]): string {
  return [...new Set(texts)].slice(0, SHOWN).join(', ')
}

function names (candidates: Candidate[]): string {
  return listed(candidates.map(({ offer }) => `"${offer.name}"`))
}

function unavailable (capability: string, broken: Candidate[], isHome: boolean, now: number): Failure {
  const retryAfter = Math.max(0, Math.ceil(broken.reduce((first, { breaker }) => Math.min(first, breaker.probeAt), Infinity) - now))
  const who = isHome ? `the provider of "${capability}" that holds this session` : `every provider of "${capability}"`
  return { code: 'UNAVAILABLE', message: `${who} (${names(broken)}) keeps failing, so its breaker is open and nothing was sent. Try again in ${Math.ceil(retryAfter / SECOND)} s.`, details: { retryAfter } }
}

/** Why a call has no provider to go to. `isMiss` means that nobody provides the capability at all. */
export function noChoice (choice: Choice, now: number): Failure & { isMiss?: boolean } {
  const { pool, selection } = choice
  const { tenant, capability, near } = pool.roster
  if (pool.denial !== undefined) { return pool.denial }
  const details = { tenant, near: near.map(({ capability }) => capability) }
  const present = pool.candidates.filter(candidate => choice.isAlive(candidate) && choice.tried?.has(candidate.offer.card) !== true)
  if (present.length === 0) {
    const barred = pool.barred.filter(({ offer }) => offer.known.presence === 'online').map(({ offer, rule }) => `"${offer.name}" (${rule})`)
    if (barred.length > 0) { return { code: 'NO_PROVIDER', message: `nobody that the policy lets provide "${capability}" does so. It bars ${listed(barred)}.`, details, isMiss: true } }
    const guesses = near.map(({ capability, providers }) => `"${capability}" (${providers} provider${providers === 1 ? '' : 's'})`)
    const advice = guesses.length > 0 ? `Did you mean ${guesses.join(' or ')}?` : `Is its agent running, in tenant "${tenant}"? \`reach capabilities list\` shows what is provided.`
    return { code: 'NO_PROVIDER', message: `nobody provides "${capability}". ${advice}`, details, isMiss: true }
  }

  const named = present.filter(candidate => selection.isNamed(candidate))
  const matching = named.filter(candidate => selection.whereFault(candidate, now) === undefined)
  const fitting = matching.filter(candidate => selection.versionFault(candidate) === undefined)
  const home = choice.home(now)
  if (fitting.length > 0) { return unavailable(capability, home === undefined ? fitting : [home], home !== undefined, now) }
  if (matching.length > 0) {
    const versions = [...new Set(matching.flatMap(({ offer }) => offer.capability.version ?? []))]
    const offered = versions.length === 0 ? 'Its providers declare none' : `It is provided at ${listed(versions.map(quote))}`
    return { code: 'VERSION_MISMATCH', message: `no provider of "${capability}" has a version in ${quote(selection.version ?? '')}. ${offered}.`, details: { tenant, versions } }
  }
  const wanted = [...selection.to === undefined ? [] : [`is named ${quote(selection.to)}`], ...selection.hasWhere ? ['matches the where option'] : []].join(' and ')
  const example = named.length === 0 ? '' : ` For "${named[0].offer.name}", ${selection.whereFault(named[0], now)}.`
  return { code: 'NO_PROVIDER', message: `no provider of "${capability}" ${wanted}. It is provided by ${names(present)}.${example}`, details }
}

/** The same, for a real call: a capability that nobody provides is reported. */
export function miss (choice: Choice, now: number, events: Events): Failure {
  const { isMiss, ...why } = noChoice(choice, now)
  const { tenant, capability, near } = choice.pool.roster
  if (isMiss === true) { events.emit('miss', { capability, tenant, near: near.map(({ capability }) => capability) }) }
  return why
}
