import { CATALOG_CHANGED, MAX_CATALOGS, MAX_CATALOG_CHARACTERS, MAX_ENTRIES, READ_CATALOG, callableOn, entryOf, lengthOf, wordingOf } from '../protocols/catalog.ts'
import { LEASE, MiB } from '../protocols/limits.ts'
import type { Catalog } from './catalog.ts'
import type { Entry } from './directory.ts'
import type { Member } from '../node/member/member.ts'
import type { Capability, Card } from '../protocols/card.ts'
import type { CatalogEntry } from '../protocols/catalog.ts'
import type { Events } from '../protocols/events.ts'
import type { Credential } from '../protocols/membership/credential.ts'
import type { z } from 'zod'

const PAGE_CHARACTERS = 2 * MiB

/** The hub's end of the catalog protocol. Of a reader it keeps only which tenants it has yet to hear a change of. */
export class CatalogService {
  onChange?: () => void
  private edition = 0
  /** By tenant, and by reader. */
  private readonly readers = new Map<string, Set<string>>()
  private readonly tenants = new Map<string, Set<string>>()
  private readonly entries = { bare: new WeakMap<Capability, CatalogEntry>(), withTerms: new WeakMap<Capability, CatalogEntry>() }

  constructor (private readonly member: Member, private readonly catalog: Catalog, private readonly events: Events) {
    member.services.provide(READ_CATALOG, (request, from) => this.read(request, from))
    member.stack.libp2p.addEventListener('peer:disconnect', ({ detail }) => {
      for (const tenant of this.tenants.get(detail.toString()) ?? []) { this.drop(detail.toString(), tenant) }
    })
  }

  /** A member's card or presence has changed, or it was revoked. */
  changed ({ card }: Entry, before?: Card): void {
    if (card.capabilities.size === 0 && (before?.capabilities.size ?? 0) === 0) { return }
    this.edition++
    this.onChange?.()
    for (const reader of this.readers.get(card.credential.tenant) ?? []) { this.tell(reader, card.credential.tenant) }
  }

  /** What members may call has changed. */
  changedForAll (): void {
    this.edition++
    this.onChange?.()
    for (const [tenant, readers] of this.readers) {
      for (const reader of readers) { this.tell(reader, tenant) }
    }
  }

  private read ({ tenant, have, edition, withTerms }: z.output<typeof READ_CATALOG.request>, from: Credential): z.input<typeof READ_CATALOG.reply> {
    this.enlist(from.id, tenant)
    if (edition === this.edition) { return { added: [], gone: [], edition } }
    const { entries, cut } = this.draw(tenant, from, withTerms)
    const gone = have.filter(digest => !entries.delete(digest))
    const added: CatalogEntry[] = []
    let characters = 0
    for (const entry of entries.values()) {
      if (characters > PAGE_CHARACTERS) { return { added, gone } }
      characters += lengthOf(entry)
      added.push(entry)
    }
    return { added, gone, cut, edition: this.edition }
  }

  private draw (tenant: string, caller: Credential, withTerms: boolean): { entries: Map<string, CatalogEntry>, cut: boolean } {
    const entries = new Map<string, CatalogEntry>()
    const wordings = new Set<string>()
    const made = withTerms ? this.entries.withTerms : this.entries.bare
    let characters = 0
    // In a fixed order, so that an entry names the same provider from one read to the next.
    for (const { card } of this.catalog.online(tenant).sort((a, b) => a.card.id < b.card.id ? -1 : 1)) {
      for (const capability of callableOn(card, caller, this.catalog.policy)) {
        let entry = made.get(capability)
        if (entry === undefined) { made.set(capability, entry = entryOf(capability, card.id, withTerms)) }
        if (wordings.has(wordingOf(entry)) || !this.catalog.vocabulary.allows(entry.name)) { continue }
        characters += lengthOf(entry)
        if (entries.size === MAX_ENTRIES || characters > MAX_CATALOG_CHARACTERS) {
          this.events.refuse('catalog', caller.id)
          return { entries, cut: true }
        }
        entries.set(entry.digest, entry)
        wordings.add(wordingOf(entry))
      }
    }
    return { entries, cut: false }
  }

  private enlist (reader: string, tenant: string): void {
    const tenants = (this.tenants.get(reader) ?? new Set<string>()).add(tenant)
    this.tenants.set(reader, tenants)
    this.readers.set(tenant, (this.readers.get(tenant) ?? new Set<string>()).add(reader))
    // If it still keeps the oldest, it reads that again.
    if (tenants.size > 2 * MAX_CATALOGS) { this.tell(reader, [...tenants][0]) }
  }

  private drop (reader: string, tenant: string): void {
    for (const [table, key, value] of [[this.readers, tenant, reader], [this.tenants, reader, tenant]] as const) {
      table.get(key)?.delete(value)
      if (table.get(key)?.size === 0) { table.delete(key) }
    }
  }

  private tell (reader: string, tenant: string): void {
    const { services, paths } = this.member
    this.drop(reader, tenant)
    // It has missed something, and catches up by joining again.
    services.request(reader, CATALOG_CHANGED, { tenant }, { timeout: LEASE }).catch(() => { paths.hangUp(reader, 'a change could not be pushed') })
  }
}
