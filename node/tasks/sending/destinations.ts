import { openCard } from '../../../protocols/card.ts'
import { waitUpTo } from '../../../protocols/clock.ts'
import { toReachError } from '../../../protocols/failure.ts'
import { MINUTE, SECOND } from '../../../protocols/limits.ts'
import { ABSENT } from '../../../protocols/mailbox.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import { decode } from '../../../protocols/value/codec.ts'
import { refusalOf } from '../../policy/policy.ts'
import { Candidate } from '../../routing/candidate.ts'
import { isPresent } from '../../routing/choice.ts'
import { Selection } from '../../routing/selection.ts'
import type { Card } from '../../../protocols/card.ts'
import type { Clock } from '../../../protocols/clock.ts'
import type { Failure } from '../../../protocols/failure.ts'
import type { Random } from '../../../protocols/random.ts'
import type { Offer, Roster } from '../../discovery/cache.ts'
import type { Discovery } from '../../discovery/discovery.ts'
import type { Identity } from '../../identity/identity.ts'
import type { Member } from '../../member/member.ts'
import type { Decision } from '../../policy/decision.ts'
import type { Policy } from '../../policy/policy.ts'
import type { Adapters } from '../../routing/adapters.ts'
import type { Sent } from '../store/records.ts'

/** A task does not wait longer than this on a hub that is slow to say who provides. */
const LOOK_PATIENCE = SECOND
const LOOK_WITHOUT_HUB = 5 * SECOND
/** How long a provider that a message did not reach is written to through the hub instead. */
const OUT_OF_REACH = 3 * SECOND

export interface DestinationParts {
  clock: Clock
  random: Random
  member: Member
  identity: Identity
  discovery: Discovery
  adapters: Adapters
}

/** The providers that a task could go to, at one moment. */
export interface View {
  online: Offer[]
  /** Those that only a letter can reach, last seen first. */
  absent: Offer[]
  /** Also those that the sender's choice leaves out. */
  all: Offer[]
  /** Those that a call would reach through an adapter. A task is not adapted, so they would misread it. */
  adapted: Offer[]
  hub?: string
  /** Why the sender may not send them any task. */
  forbidden?: Failure
  isRevoked(peer: string): boolean
  /** Whether it offers the capability, and the policy does not let it. */
  isBarred(peer: string): boolean
  isTroubled(peer: string): boolean
}

/** Who provides one capability, present or not, as far as a sender can tell. */
export class Destinations {
  /** Why this agent may not look the capability up. */
  denial?: ReachError
  private absent: Offer[] = []
  private readonly outOfReach = new Map<string, number>()
  private readonly selection: Selection
  private readonly fitting = new WeakMap<Card, boolean>()
  private ruled?: { policy: Policy, decision: Decision, providing: WeakMap<Card, boolean> }
  private seen?: string
  private lookedAt = -Infinity
  private looking?: Promise<void>

  constructor (private readonly parts: DestinationParts, readonly capability: string, private readonly wanted: Sent['wanted']) {
    this.selection = new Selection(wanted)
  }

  /** Changes whenever a provider comes, goes or restarts, or the hub or the policy does. */
  get signature (): string {
    return this.roster.offers.reduce((text, { card, known }) => `${text} ${card.seq}${known.presence}`, `${this.parts.discovery.hubLink.hub} ${this.ruling.policy.counter}`)
  }

  /** Undefined if what is known is fresh, so that the usual case awaits nothing. */
  look (): Promise<void> | undefined {
    const { clock, discovery } = this.parts
    const keep = discovery.hubLink.hub === undefined ? LOOK_WITHOUT_HUB : MINUTE
    if (this.looking === undefined && (this.seen !== this.signature || clock.monotonic() - this.lookedAt > keep)) {
      const ask = this.ask().finally(() => { this.looking = undefined })
      // With no hub, what is cached serves while the DHT is asked.
      this.looking = waitUpTo(clock, keep === MINUTE || this.seen === undefined ? LOOK_PATIENCE : 0, ask)
    }
    return this.looking
  }

  /** Throws, and reports it, if the policy does not let this agent submit that input. */
  checkAllowed (input: Uint8Array, traceId: string): void {
    const { member: { policy }, identity: { credential } } = this.parts
    const { decision } = this.ruling
    const verdict = decision.fixed ?? decision.on(decode(input))
    if (!verdict.allows) { throw toReachError(policy.denied(refusalOf(verdict, credential, 'capabilities', this.capability), credential, this.capability, traceId)) }
  }

  view (): View {
    const { clock, random, member, identity, discovery, adapters } = this.parts
    const now = clock.monotonic()
    for (const [id, until] of this.outOfReach) { if (until <= now) { this.outOfReach.delete(id) } }
    const present = this.roster.offers.filter(offer => {
      const link = member.caller.link(offer.id)
      if (link?.isHealthy === false && offer.known.presence === 'online') { link.probe() }
      return isPresent(offer, link?.isLeaving === true ? undefined : link)
    })
    const offering = [...present, ...this.absent.filter(({ id }) => !identity.trust.isRevoked(id) && !present.some(offer => offer.id === id))]
    const all = offering.filter(({ card }) => this.mayProvide(card))
    const { fixed } = this.ruling.decision
    const isOnline = (offer: Offer): boolean => present.includes(offer) && !this.outOfReach.has(offer.id)
    const chosen = all.filter(offer => this.fits(offer))
    return {
      online: chosen.filter(isOnline),
      absent: chosen.filter(offer => !isOnline(offer)),
      all,
      adapted: adapters.covers(this.capability) ? chosen.filter(offer => adapters.find(new Candidate(offer, random), 0) !== undefined) : [],
      hub: discovery.hubLink.hub,
      forbidden: fixed?.allows === false ? refusalOf(fixed, identity.credential, 'capabilities', this.capability) : undefined,
      isRevoked: peer => identity.trust.isRevoked(peer),
      isBarred: peer => offering.some(({ id, card }) => id === peer && !this.mayProvide(card)),
      isTroubled: peer => member.caller.link(peer)?.isHealthy === false
    }
  }

  missed (peer: string): void {
    this.outOfReach.set(peer, this.parts.clock.monotonic() + OUT_OF_REACH)
  }

  private get roster (): Roster {
    const { cache } = this.parts.discovery
    return Object.assign(cache.rosterFor(this.wanted.tenant, this.capability), { used: true })
  }

  /** What the policy in force has said so far. */
  private get ruling (): NonNullable<Destinations['ruled']> {
    const { member: { policy: { current: policy } }, identity } = this.parts
    if (this.ruled?.policy !== policy) { this.ruled = { policy, decision: policy.decide(identity.credential, 'capabilities', this.capability, this.wanted.tenant), providing: new WeakMap() } }
    return this.ruled
  }

  private mayProvide (card: Card): boolean {
    const { policy, providing } = this.ruling
    const may = providing.get(card) ?? policy.mayProvide(card.credential, this.capability)
    providing.set(card, may)
    return may
  }

  /** A task may wait for days, so only what a card says can choose its provider. Measures read as the best. */
  private fits (offer: Offer): boolean {
    const fits = this.fitting.get(offer.card) ?? this.selection.fault(new Candidate(offer, this.parts.random), 0) === undefined
    this.fitting.set(offer.card, fits)
    return fits
  }

  private async ask (): Promise<void> {
    const { clock, member, identity, discovery: { finder, hubLink } } = this.parts
    const { roster, capability, wanted: { tenant } } = this
    try {
      if (!roster.looked || hubLink.hub === undefined) { await finder.lookUp(roster) }
      this.seen = this.signature
      const cards = hubLink.hub === undefined ? undefined : await member.services.request(hubLink.hub, ABSENT, { tenant, capability })
      this.absent = cards?.flatMap(signed => {
        const card = openCard(signed, identity.trust)
        const offered = card.credential.tenant === tenant ? card.capabilities.get(capability) : undefined
        return offered === undefined ? [] : [{ id: card.id, name: card.credential.name, card, capability: offered, known: { card, presence: 'offline', stamp: 0 } } as Offer]
      }) ?? this.absent
      this.denial = undefined
    } catch (err) {
      // Tasks wait, and go by what was known before.
      this.seen = this.signature
      this.denial = err instanceof ReachError && err.code === 'DENIED' ? err : undefined
    }
    this.lookedAt = clock.monotonic()
  }
}
