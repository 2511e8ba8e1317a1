import { toFailure } from '../../protocols/failure.ts'
import { quote } from '../../protocols/field-path.ts'
import { choose, isPresent } from './choice.ts'
import type { Selection } from './choice.ts'
import type { Call, Route } from '../../protocols/call/call.ts'
import type { Caller } from '../../protocols/call/caller.ts'
import type { Card } from '../../protocols/card.ts'
import type { Events } from '../../protocols/events.ts'
import type { Failure } from '../../protocols/failure.ts'
import type { ErrorCode } from '../../protocols/reach-error.ts'
import type { Offer, Roster } from '../discovery/cache.ts'
import type { Finder } from '../discovery/finder.ts'

export interface RouteParts {
  caller: Caller
  finder: Finder
  events: Events
}

/** Refusals that suggest that the cache is behind. */
const STALE = new Set<ErrorCode>(['NO_PROVIDER', 'UNREACHABLE', 'DENIED'])
/** Refusals that any other provider would give too. */
const FINAL = new Set<ErrorCode>(['INVALID_INPUT', 'TOO_LARGE'])

/** Takes one call from provider to provider, until one accepts it or none is left. */
export class CapabilityRoute implements Route {
  private offer?: Offer = undefined
  /** Cards, so that a provider that has since moved or changed gets another try. */
  private tried?: Set<Card> = undefined
  private refusal?: Failure = undefined
  private looked = false

  constructor (private readonly parts: RouteParts, private readonly roster: Roster, private readonly selection: Selection) {}

  start (call: Call): void {
    const { caller } = this.parts
    this.offer = this.roster.looked ? choose(this.roster, this.selection, caller, this.tried) : undefined
    if (this.offer !== undefined) {
      caller.send(call, this.offer)
    } else if (!this.looked && (this.refusal === undefined || STALE.has(this.refusal.code))) {
      void this.lookUp(call)
    } else {
      call.fail(this.refusal === undefined || this.refusal.code === 'NO_PROVIDER' ? this.miss() : this.refusal)
    }
  }

  move (call: Call, why: Failure): void {
    if (FINAL.has(why.code)) {
      call.fail(why)
      return
    }
    if (this.offer !== undefined) { (this.tried ??= new Set()).add(this.offer.card) }
    // "Not here" from a provider that withdrew says less than what another has said.
    this.refusal = why.code === 'NO_PROVIDER' ? this.refusal ?? why : why
    this.start(call)
  }

  hasAlternative (): boolean {
    const { caller } = this.parts
    const other = choose(this.roster, this.selection, caller, this.tried)
    return other !== undefined && other.id !== this.offer?.id && caller.link(other.id)?.isHealthy !== false
  }

  private async lookUp (call: Call): Promise<void> {
    this.looked = true
    try {
      await this.parts.finder.lookUp(this.roster)
    } catch (err) {
      const failure = toFailure(err, 'UNREACHABLE')
      this.refusal = failure.code === 'DENIED' ? failure : this.refusal ?? failure
    }
    if (!call.settled) { this.start(call) }
  }

  private miss (): Failure {
    const { tenant, capability, near, offers } = this.roster
    const { to, where } = this.selection
    const others = offers.filter(offer => isPresent(offer, this.parts.caller.link(offer.id)) && this.tried?.has(offer.card) !== true)
    const details = { tenant, near: near.map(({ capability }) => capability) }
    if (others.length > 0) {
      const names = [...new Set(others.map(({ name }) => `"${name}"`))].slice(0, 5).join(', ')
      const wanted = [...to === undefined ? [] : [`is named ${quote(to)}`], ...where === undefined ? [] : ['matches the where option']].join(' and ')
      return { code: 'NO_PROVIDER', message: `no provider of "${capability}" ${wanted}. It is provided by ${names}.`, details }
    }
    this.parts.events.emit('miss', { capability, ...details })
    const guesses = near.map(({ capability, providers }) => `"${capability}" (${providers} provider${providers === 1 ? '' : 's'})`)
    const advice = guesses.length > 0 ? `Did you mean ${guesses.join(' or ')}?` : `Is its agent running, in tenant "${tenant}"? \`reach capabilities list\` shows what is provided.`
    return { code: 'NO_PROVIDER', message: `nobody provides "${capability}". ${advice}`, details }
  }
}
