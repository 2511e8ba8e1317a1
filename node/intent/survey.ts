import { ANY_CAPABILITY } from '../../protocols/catalog.ts'
import { sleep } from '../../protocols/clock.ts'
import { SECOND } from '../../protocols/limits.ts'
import type { Card } from '../../protocols/card.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { Discovery } from '../discovery/discovery.ts'
import type { Member } from '../member/member.ts'

const MAX_ASKED = 256
/** Providers put their records in the DHT just after the last hub has gone. */
const RECORDS_DUE = SECOND
/** A survey of a few agents may be repeated at once, and one of many only after a rest. */
const FEW = 16
const REST_FOR_EACH = 100
/** With no hub to push changes, a survey that is in use is repeated once it is this old, and rested. */
const LIFE = SECOND

export interface SurveyParts {
  clock: Clock
  events: Events
  member: Member
  discovery: Discovery
}

/** With no hub to ask, gathers a tenant's cards from the agents that this one knows, and from those that the DHT names. */
export class Survey {
  readonly cards = new Map<string, Card>()
  /** Whether any other agent has answered. */
  heard = false
  /** When the next one is due, on the monotonic clock. */
  staleAt = -Infinity
  private restUntil = 0

  constructor (private readonly parts: SurveyParts, private readonly tenant: string, private readonly changed: () => void) {}

  async run (): Promise<void> {
    const { clock, events, member, discovery: { dhtLookup, dht, servers, hubLink, ownCard } } = this.parts
    if (clock.monotonic() < this.restUntil) { return }
    const asked = new Map<string, Promise<void>>()
    const ask = ({ id, addresses = [] }: { id: string, addresses?: string[] }): void => {
      if (id === member.id || asked.has(id)) { return }
      if (asked.size === MAX_ASKED) {
        events.refuse('catalog survey', id)
        return
      }
      asked.set(id, dhtLookup.fetchCard({ id, addresses }).then(card => {
        this.heard ||= card !== undefined
        this.note(id, card)
      }))
    }
    this.note(member.id, ownCard.current)
    for (const peer of [...this.cards.values(), ...servers.listed, ...member.peers().filter(({ kind }) => kind === 'agent')]) { ask(peer) }
    const early = (hubLink.aloneSince ?? -Infinity) + RECORDS_DUE - clock.monotonic()
    if (early > 0) { await sleep(clock, early, member.stopped) }
    if (await dht.find({ tenant: this.tenant, capability: ANY_CAPABILITY }, ask)) { this.heard = true }
    await Promise.all(asked.values())
    const now = clock.monotonic()
    this.restUntil = asked.size > FEW ? now + asked.size * REST_FOR_EACH : 0
    this.staleAt = Math.max(this.restUntil, now + LIFE)
  }

  private note (id: string, card: Card | undefined): void {
    const before = this.cards.get(id)
    if (card?.credential.tenant === this.tenant) { this.cards.set(id, card) } else { this.cards.delete(id) }
    if (before?.seq !== this.cards.get(id)?.seq) { this.changed() }
  }
}
