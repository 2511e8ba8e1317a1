import { z } from 'zod'
import { blob } from '../node/database.ts'
import { openCard, readCard } from '../protocols/card.ts'
import { presence } from '../protocols/directory.ts'
import { DAY, LEASE, MiB, SECOND, isFarAhead } from '../protocols/limits.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { Catalog } from './catalog.ts'
import type { Database } from '../node/database.ts'
import type { Card } from '../protocols/card.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Presence } from '../protocols/directory.ts'
import type { Events } from '../protocols/events.ts'
import type { Sighting } from '../protocols/federation.ts'
import type { Credential } from '../protocols/membership/credential.ts'
import type { Trust } from '../protocols/membership/trust.ts'

export const SWEEP = 5 * SECOND
const LEASE_SWEEPS = LEASE / SWEEP
const KEEP_ABSENT = 3 * DAY
const MAX_CARDS = 200_000
const MAX_BYTES = 512 * MiB

const cardRow = z.object({ hub: z.string(), turn: z.number(), step: z.number(), presence, since: z.number(), signed: blob })

/** `since` is when the presence last changed, on the wall clock. */
type Standing = Pick<Sighting, 'hub' | 'turn' | 'step' | 'presence' | 'since'>

export interface Entry extends Standing {
  card: Card
  stamp: number
  /** Sweeps since its last renewal here, so that a stalled hub expires nobody. Undefined unless it has joined this run of this hub. */
  quiet?: number
}

export interface DirectoryParts {
  /** This hub. */
  id: string
  database: Database
  trust: Trust
  clock: Clock
  events: Events
  /** `before` is the card that it replaced, if any. */
  changed(entry: Entry, before?: Card): void
}

/** On a tie, the hub that holds the lease knows best. */
function overrides (told: Standing, known: Standing, from: string): boolean {
  const order = told.turn - known.turn || told.step - known.step
  return order > 0 || (order === 0 && told.hub === from && told.presence !== known.presence)
}

/** The hub's copy of every card, and who is present at which hub. Changes go to the disk; renewals never do. */
export class Directory {
  /** Counts changes. */
  stamp = 1
  readonly entries = new Map<string, Entry>()
  /** Those of the entries that are relays. */
  readonly relays = new Set<Entry>()
  readonly catalog = new Catalog()
  /** Oldest first: what goes when the directory is full. */
  private readonly absent = new Set<Entry>()
  /** For each hub, this one's last run included: sweeps since it, or one of its members coming back, was heard. */
  private readonly silence = new Map<string, number>()
  /** The hubs whose every change has been heard. */
  private readonly followed = new Set<string>()
  private bytes = 0

  constructor (private readonly parts: DirectoryParts) {
    for (const { signed, ...standing } of parts.database.all(cardRow, 'SELECT * FROM cards ORDER BY since')) {
      const card = readCard(signed, parts.trust)
      if (parts.trust.isVoid(card.credential)) { continue }
      const entry = { ...standing, card, stamp: this.stamp, quiet: undefined }
      this.index(entry)
      this.note(entry)
    }
  }

  get online (): number {
    return this.entries.size - this.absent.size
  }

  get credentials (): Credential[] {
    return [...this.entries.values()].map(({ card }) => card.credential)
  }

  /** Whether it is still listed, and as a member of this hub. */
  isOwn (entry: Entry): boolean {
    return entry.hub === this.parts.id && this.entries.get(entry.card.id) === entry
  }

  /** Starts a lease at this hub. `turn` must be the member's highest. */
  join (card: Card, turn: number, presence: Presence): Entry {
    const known = this.entries.get(card.id)
    const since = known?.presence === presence ? known.since : this.parts.clock.now()
    return Object.assign(this.update(card, { hub: this.parts.id, turn, step: 0, presence, since }), { quiet: 0 })
  }

  /** Keeps the card if it is the newest. */
  publish (entry: Entry, card: Card): void {
    if (card.seq > entry.card.seq) { this.update(card, entry) }
  }

  renew (entry: Entry, presence: Presence): void {
    entry.quiet = 0
    this.setPresence(entry, presence)
  }

  /** A verdict on another hub's member takes no step, so that hub's own word overrides it. */
  setPresence (entry: Entry, presence: Presence): void {
    const { id, clock } = this.parts
    if (entry.presence !== presence) { this.update(entry.card, { ...entry, presence, step: entry.step + Number(entry.hub === id), since: clock.now() }) }
  }

  /** False if changes of that hub may have been missed, and it is not starting over. */
  heardFrom (hub: string, fresh: boolean): boolean {
    this.silence.set(hub, 0)
    if (fresh) { this.followed.add(hub) }
    return this.followed.has(hub)
  }

  /** Takes another hub's word. False if that needs a card that it did not send. */
  merge (sighting: Sighting, from: string): boolean {
    const { trust, clock, events } = this.parts
    const known = this.entries.get(sighting.id)
    if (trust.isRevoked(sighting.id) || (known === undefined && sighting.presence !== 'online' && sighting.since < clock.now() - KEEP_ABSENT)) { return true }
    const lacksCard = known === undefined || sighting.seq > known.card.seq
    if (lacksCard && sighting.card === undefined) { return false }
    const wins = known === undefined || overrides(sighting, known, from)
    try {
      const card = lacksCard ? openCard(sighting.card as Buffer, trust) : known.card
      if (card.id !== sighting.id || card.seq < sighting.seq) { throw new Error('it is not the card that was named') }
      if (!Number.isInteger(sighting.turn) || isFarAhead(sighting.turn, clock.now())) { throw new Error('the member could never join again') }
      if (wins || lacksCard) { this.update(card, wins ? sighting : known) }
    } catch {
      events.refuse('card', sighting.id)
    }
    return true
  }

  remove (entry: Entry): void {
    this.unindex(entry)
    this.entries.delete(entry.card.id)
    this.absent.delete(entry)
    this.parts.database.run('DELETE FROM cards WHERE id = ?', entry.card.id)
  }

  sweep (): void {
    const forgetBefore = this.parts.clock.now() - KEEP_ABSENT
    for (const [hub, sweeps] of this.silence) {
      this.silence.set(hub, sweeps + 1)
      if (sweeps >= LEASE_SWEEPS) { this.followed.delete(hub) }
    }
    for (const entry of this.entries.values()) {
      if (entry.presence !== 'online') {
        if (entry.since < forgetBefore) { this.remove(entry) }
      } else if ((entry.quiet === undefined ? this.silence.get(entry.hub) ?? 0 : ++entry.quiet) > LEASE_SWEEPS) {
        this.setPresence(entry, 'suspect')
      }
    }
  }

  private update (card: Card, { hub, turn, step, presence, since }: Standing): Entry {
    const { database, events, changed } = this.parts
    const known = this.entries.get(card.id)
    const [before, was] = [known?.card, known?.presence]
    const isNewCard = before === undefined || card.seq > before.seq
    if (isNewCard) {
      this.makeRoom(card, known)
      database.run('INSERT OR REPLACE INTO cards VALUES (?, ?, ?, ?, ?, ?, ?)', card.id, hub, turn, step, presence, since, card.signed)
    }
    const entry = known ?? { hub, turn, step, presence, since, card, stamp: 0, quiet: undefined }
    // While the members of a lost hub are still coming back, the rest get more time.
    if (turn > entry.turn && entry.quiet === undefined && was === 'online') { this.silence.set(entry.hub, 0) }
    if (turn > entry.turn) { entry.quiet = undefined }
    if (isNewCard) {
      if (known !== undefined) { this.unindex(known) }
      this.index(Object.assign(entry, { card }))
    }
    this.note(Object.assign(entry, { hub, turn, step, presence, since }))
    if (isNewCard || presence !== was) { entry.stamp = ++this.stamp }
    changed(entry, before)
    if (presence !== was) { events.emit('member', { id: card.id, name: card.credential.name, tenant: card.credential.tenant, state: presence }) }
    if (!isNewCard) { database.run('UPDATE cards SET hub = ?, turn = ?, step = ?, presence = ?, since = ? WHERE id = ?', hub, turn, step, presence, since, card.id) }
    return entry
  }

  private note (entry: Entry): void {
    if (entry.presence === 'online') { this.absent.delete(entry) } else { this.absent.add(entry) }
    if (!this.silence.has(entry.hub)) { this.silence.set(entry.hub, 0) }
  }

  private makeRoom (card: Card, known?: Entry): void {
    const fits = (): boolean => this.entries.size < MAX_CARDS + (known === undefined ? 0 : 1) && this.bytes + card.signed.length - (known?.card.signed.length ?? 0) <= MAX_BYTES
    for (const entry of this.absent) {
      if (fits()) { return }
      if (entry !== known) { this.remove(entry) }
    }
    if (fits()) { return }
    this.parts.events.refuse('directory', card.id)
    throw new ReachError('OVERLOADED', `the hub's directory is full: it holds up to ${MAX_CARDS} cards and ${MAX_BYTES / MiB} MiB.`)
  }

  private index (entry: Entry): void {
    this.catalog.add(entry)
    this.entries.set(entry.card.id, entry)
    if (entry.card.credential.kind === 'relay') { this.relays.add(entry) }
    this.bytes += entry.card.signed.length
  }

  private unindex (entry: Entry): void {
    this.catalog.remove(entry)
    this.relays.delete(entry)
    this.bytes -= entry.card.signed.length
  }
}
