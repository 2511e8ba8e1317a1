import { homeOf } from './affinity.ts'
import type { Pins } from './affinity.ts'
import type { Candidate } from './candidate.ts'
import type { Pool } from './pool.ts'
import type { Judge, Rotation, Standing } from './rotation.ts'
import type { Selection } from './selection.ts'
import type { Link } from '../../protocols/call/link.ts'
import type { Card } from '../../protocols/card.ts'
import type { Offer } from '../discovery/cache.ts'

export interface ChoiceParts {
  caller: { link(peer: string): Link | undefined }
  pins: Pins
}

/** Direct contact overrides a hub's verdict. */
export function isPresent (offer: Offer, link: Link | undefined): boolean {
  return offer.known.presence === 'online' || link?.inContact === true
}

/** Which provider one call should go to next. It sends nothing. */
export class Choice<Parts extends ChoiceParts = ChoiceParts> implements Judge {
  /** Cards, so that a provider that has since moved or changed gets another try. */
  tried?: Set<Card> = undefined
  /** Those that have shown this call that they are gone, whatever the cache says. */
  protected gone?: Set<Card> = undefined

  constructor (protected readonly parts: Parts, readonly pool: Pool, readonly selection: Selection, readonly session: string | undefined) {}

  /** One that is in trouble is probed, so that it gets calls again once it is well. */
  standing (candidate: Candidate, now: number): Standing {
    const { offer } = candidate
    if (now < candidate.breaker.probeAt || this.tried?.has(offer.card) === true) { return 'out' }
    const link = this.parts.caller.link(offer.id)
    if (!isPresent(offer, link) || (this.selection.isLive && this.selection.whereFault(candidate, now) !== undefined)) { return 'out' }
    if (link?.isHealthy !== false) { return offer.capability.unwell === true ? 'troubled' : 'ready' }
    link.probe()
    return 'troubled'
  }

  isPresent ({ offer }: Candidate): boolean {
    return isPresent(offer, this.parts.caller.link(offer.id))
  }

  /** Present, and not on its way out. */
  isAlive (candidate: Candidate): boolean {
    return this.isPresent(candidate) && this.parts.caller.link(candidate.offer.id)?.isLeaving !== true && this.gone?.has(candidate.offer.card) !== true
  }

  /** The provider that holds the session, if that lives. */
  pinned (): Candidate | undefined {
    const id = this.session === undefined ? undefined : this.parts.pins.get(this.pool.roster, this.session)
    const candidate = id === undefined ? undefined : this.pool.candidate(id)
    return candidate !== undefined && this.isAlive(candidate) ? candidate : undefined
  }

  /** The session's provider, unless this call asks for what that is not. */
  home (now: number): Candidate | undefined {
    const pinned = this.pinned()
    return pinned !== undefined && this.selection.fault(pinned, now) === undefined ? pinned : undefined
  }

  /** A session waits for its own provider, however busy or unwell, rather than be split. */
  next (rotation: Rotation, now: number): Candidate | undefined {
    if (this.session === undefined) { return rotation.next(this, now) }
    const home = this.home(now)
    if (home === undefined) { return homeOf(this.session, rotation.candidates, this, now) }
    return this.standing(home, now) === 'out' ? undefined : home
  }
}
