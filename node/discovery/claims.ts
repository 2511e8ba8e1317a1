import { z } from 'zod'
import { UNCLAIMED, areAlike, keyOfClaim, marks, precedes } from '../../protocols/claim.ts'
import { sleep } from '../../protocols/clock.ts'
import { MAX_CAPABILITIES, SECOND } from '../../protocols/limits.ts'
import { capabilityName } from '../../protocols/names.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { checkSettings } from '../options.ts'
import type { Known, Roster } from './cache.ts'
import type { Discovery } from './discovery.ts'
import type { Card } from '../../protocols/card.ts'
import type { CardClaim } from '../../protocols/claim.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Identity } from '../identity/identity.ts'
import type { Claim } from '../interface.ts'
import type { PolicyInForce } from '../policy/policy-in-force.ts'

/** How long a rival that is still looking may take to win or give way. */
const PATIENCE = 15 * SECOND
const LOOK_AGAIN = 25

const addArguments = z.object({ names: z.array(capabilityName).max(MAX_CAPABILITIES), marks })

type OnLost = (error: ReachError) => void

interface Owner {
  onLost: OnLost
}

export interface ClaimParts {
  clock: Clock
  identity: Identity
  discovery: Discovery
  policy: PolicyInForce
  stopped: AbortSignal
}

function taken (names: string[], holder: string): ReachError {
  const more = names.length > 1 ? ` and ${names.length - 1} more` : ''
  return new ReachError('INVALID_CONFIG', `"${holder}" has another "${names[0]}"${more}.`, { details: { taken: names, holder } })
}

/**
 * The names that this agent keeps from other kinds of provider. A claim goes on the card first, and then rivals are looked for,
 * so of two that start at once, at least one finds the other. Two that were won apart are settled when a hub shows each the other.
 */
export class Claims {
  private readonly own = new Map<string, { claim: CardClaim, owner: Owner }>()
  /** Those that are kept off the card for now. */
  private readonly hidden = new WeakSet<CardClaim>()

  constructor (private readonly parts: ClaimParts) {}

  open (onLost: OnLost): Claim {
    const owner = { onLost }
    return {
      add: async (names, marks) => this.add(checkSettings(addArguments, { names, marks }, 'claim'), owner),
      remove: async names => this.remove(names, owner)
    }
  }

  private async add ({ names, marks }: z.output<typeof addArguments>, owner: Owner): Promise<void> {
    const { identity, clock } = this.parts
    const others = names.filter(name => (this.own.get(name)?.owner ?? owner) !== owner)
    if (others.length > 0) { throw taken(others, identity.name) }
    const claims = names.map((name): CardClaim => {
      const before = this.own.get(name)?.claim
      return { name, marks, since: before !== undefined && areAlike(before, { marks }) ? before.since : undefined }
    })
    const fresh = claims.filter(({ since }) => since === undefined)
    try {
      for (const claim of claims) { this.own.set(claim.name, { claim, owner }) }
      await this.show()
      if (fresh.length === 0) { return }
      await this.contend(fresh)
      for (const claim of fresh) { claim.since = clock.now() }
      await this.show()
    } catch (err) {
      await this.remove(fresh.map(({ name }) => name), owner)
      throw err
    }
  }

  private async remove (names: string[], owner: Owner): Promise<void> {
    const removed = names.filter(name => this.own.get(name)?.owner === owner && this.own.delete(name))
    if (removed.length > 0) { await this.show() }
  }

  private async show (): Promise<void> {
    const { discovery, stopped } = this.parts
    if (!stopped.aborted) { await discovery.publisher.setClaims([...this.own.values()].flatMap(({ claim }) => this.hidden.has(claim) ? [] : [{ ...claim }])) }
  }

  /**
   * Of two rivals that are both still looking, the first waits for the other to win or stand back. One that stands back does not give up yet,
   * since the first may lose to a replica of it.
   */
  private async contend (claims: CardClaim[]): Promise<void> {
    const { clock, discovery, stopped } = this.parts
    const giveUpAt = clock.monotonic() + PATIENCE
    for (let wait = LOOK_AGAIN; ; wait = Math.min(SECOND, wait * 1.5)) {
      await discovery.finder.lookUpAll(claims.flatMap(({ name }) => this.rostersOf(name)))
      const rivals = claims.flatMap(claim => this.rivalsOf(claim).map(card => ({ card, claim, theirs: claimOn(card, claim.name) })))
      const holders = clock.monotonic() > giveUpAt ? rivals : rivals.filter(({ theirs }) => theirs === undefined || theirs.since !== undefined)
      if (holders.length > 0) { throw taken([...new Set(holders.map(({ claim }) => claim.name))], holders[0].card.credential.name) }
      const standsBack = rivals.some(({ claim, theirs }) => theirs !== undefined && precedes(theirs, claim))
      if (standsBack !== this.hidden.has(claims[0])) {
        for (const claim of claims) { this.hidden[standsBack ? 'add' : 'delete'](claim) }
        await this.show()
      } else if (rivals.length === 0) {
        return
      } else {
        await sleep(clock, wait, stopped)
      }
    }
  }

  /** Those of another kind that claim the name, or provide it. */
  private rivalsOf (claim: CardClaim): Card[] {
    return this.rostersOf(claim.name).flatMap(({ offers }) => offers).filter(({ known }) => this.isRival(known, claim)).map(({ known }) => known.card)
  }

  /** One that may not provide a name cannot keep it from others either. */
  private isRival ({ card, presence }: Known, claim: CardClaim): boolean {
    const { identity, policy } = this.parts
    return presence === 'online' && card.id !== identity.key.id && !areAlike(claim, claimOn(card, claim.name) ?? { marks: [UNCLAIMED] }) && policy.current.mayProvide(card.credential, claim.name)
  }

  private review (name: string, known: Known): void {
    const [held, theirs] = [this.own.get(name), claimOn(known.card, name)]
    if (held?.claim.since === undefined || theirs === undefined || !this.isRival(known, held.claim) || !precedes(theirs, held.claim)) { return }
    this.remove([name], held.owner).catch(() => {})
    queueMicrotask(() => { held.owner.onLost(taken([name], known.card.credential.name)) })
  }

  private rostersOf (name: string): Roster[] {
    return [Object.assign(this.roster(keyOfClaim(name)), { onListed: (known: Known) => { this.review(name, known) } }), this.roster(name)]
  }

  private roster (key: string): Roster {
    const { discovery: { cache }, identity: { credential: { tenant } } } = this.parts
    return cache.rosterFor(tenant, key)
  }
}

function claimOn (card: Card, name: string): CardClaim | undefined {
  return card.claims?.find(claim => claim.name === name)
}
