import { z } from 'zod'
import { blob } from '../node/database.ts'
import { admitsTenant, openCard } from '../protocols/card.ts'
import { DAY, LEASE, MiB, SECOND } from '../protocols/limits.ts'
import { nearNames } from '../protocols/near-names.ts'
import { ReachError } from '../protocols/reach-error.ts'
import type { Database } from '../node/database.ts'
import type { Card } from '../protocols/card.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Interest, NearName, Presence } from '../protocols/directory.ts'
import type { Events } from '../protocols/events.ts'
import type { Trust } from '../protocols/membership/trust.ts'

export const SWEEP = 5 * SECOND
const KEEP_ABSENT = 3 * DAY
const MAX_CARDS = 200_000
const MAX_BYTES = 512 * MiB

const cardRow = z.object({ id: z.string(), presence: z.enum(['online', 'suspect', 'offline']), since: z.number(), signed: blob })

export interface Entry {
  card: Card
  presence: Presence
  /** When its presence last changed, on the wall clock. */
  since: number
  stamp: number
  /** Sweeps since its last renewal. Counting them means that a hub that was stalled, or restarted, expires nobody. */
  quiet: number
}

export interface DirectoryParts {
  database: Database
  trust: Trust
  clock: Clock
  events: Events
  /** `before` is the card that it replaced, if any. */
  changed(entry: Entry, before?: Card): void
}

/** The hub's copy of every card, and who is present. Changes go to the disk; renewals never do. */
export class Directory {
  /** Counts changes. */
  stamp = 1
  readonly entries = new Map<string, Entry>()
  /** Those of the entries that are relays. */
  readonly relays = new Set<Entry>()
  private readonly providers = new Map<string, Map<string, Set<Entry>>>()
  /** Oldest first: what goes when the directory is full. */
  private readonly absent = new Set<Entry>()
  private bytes = 0

  constructor (private readonly parts: DirectoryParts) {
    for (const { id, signed, presence, since } of parts.database.all(cardRow, 'SELECT * FROM cards ORDER BY since')) {
      if (parts.trust.isRevoked(id)) { continue }
      const entry = { card: openCard(signed, parts.trust), presence, since, stamp: this.stamp, quiet: 0 }
      this.index(entry)
      if (presence !== 'online') { this.absent.add(entry) }
    }
  }

  /** How many of the tenants' capabilities have a provider online. */
  get capabilityCount (): number {
    return [...this.providers.values()].flatMap(byName => [...byName.values()]).filter(entries => [...entries].some(({ presence }) => presence === 'online')).length
  }

  /** Keeps the card if it is the newest. Returns the entry, with whichever is. */
  publish (card: Card, presence: Presence): Entry {
    const { database, clock } = this.parts
    const known = this.entries.get(card.id)
    if (known !== undefined && card.seq <= known.card.seq) {
      this.renew(known, presence)
      return known
    }
    this.makeRoom(card, known)
    const entry = known ?? { card, presence: 'offline', since: clock.now(), stamp: 0, quiet: 0 }
    database.run('INSERT OR REPLACE INTO cards VALUES (?, ?, ?, ?)', card.id, entry.presence, entry.since, card.signed)
    const before = known?.card
    if (known === undefined) { this.absent.add(entry) } else { this.unindex(known) }
    entry.card = card
    this.index(entry)
    this.renew(entry, presence)
    this.announce(entry, before)
    return entry
  }

  renew (entry: Entry, presence: Presence): void {
    entry.quiet = 0
    this.setPresence(entry, presence)
  }

  setPresence (entry: Entry, presence: Presence): void {
    if (entry.presence === presence) { return }
    const { database, clock, events } = this.parts
    const { id, name, tenant } = entry.card.credential
    Object.assign(entry, { presence, since: clock.now() })
    this.absent.delete(entry)
    if (presence !== 'online') { this.absent.add(entry) }
    this.announce(entry)
    events.emit('member', { id, name, tenant, state: presence })
    database.run('UPDATE cards SET presence = ?, since = ? WHERE id = ?', presence, entry.since, id)
  }

  remove (entry: Entry): void {
    this.unindex(entry)
    this.absent.delete(entry)
    this.parts.database.run('DELETE FROM cards WHERE id = ?', entry.card.id)
  }

  /** The online providers that a member of tenant `viewer` may see. */
  find ({ tenant, capability }: Interest, viewer: string): Entry[] {
    return [...this.providers.get(tenant)?.get(capability) ?? []].filter(entry => entry.presence === 'online' && isVisible(entry, viewer))
  }

  near ({ tenant, capability }: Interest, viewer: string): NearName[] {
    const count = (name: string): number => this.find({ tenant, capability: name }, viewer).length
    return nearNames(capability, this.providers.get(tenant)?.keys() ?? [], name => count(name) > 0).map(name => ({ capability: name, providers: count(name) }))
  }

  sweep (): void {
    for (const entry of this.entries.values()) {
      if (entry.presence === 'online' && ++entry.quiet > LEASE / SWEEP) { this.setPresence(entry, 'suspect') }
    }
    for (const entry of this.absent) {
      if (entry.since > this.parts.clock.now() - KEEP_ABSENT) { break }
      this.remove(entry)
    }
  }

  private announce (entry: Entry, before?: Card): void {
    entry.stamp = ++this.stamp
    this.parts.changed(entry, before)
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
    const { id, credential: { tenant }, capabilities, signed } = entry.card
    const byName = this.providers.get(tenant) ?? new Map<string, Set<Entry>>()
    for (const name of capabilities.keys()) { byName.set(name, (byName.get(name) ?? new Set<Entry>()).add(entry)) }
    this.providers.set(tenant, byName)
    this.entries.set(id, entry)
    if (entry.card.credential.kind === 'relay') { this.relays.add(entry) }
    this.bytes += signed.length
  }

  private unindex (entry: Entry): void {
    const { id, credential: { tenant }, capabilities, signed } = entry.card
    const byName = this.providers.get(tenant)
    for (const name of capabilities.keys()) {
      byName?.get(name)?.delete(entry)
      if (byName?.get(name)?.size === 0) { byName.delete(name) }
    }
    this.entries.delete(id)
    this.relays.delete(entry)
    this.bytes -= signed.length
  }
}

export function isVisible ({ card }: Entry, viewer: string): boolean {
  return admitsTenant(card.credential, card.allowedTenants, viewer)
}
