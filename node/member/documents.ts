import { createHash } from 'node:crypto'
import { z } from 'zod'
import { MAX_DOCUMENTS, isNewer, openDocument } from '../../protocols/document.ts'
import { isFarAhead } from '../../protocols/limits.ts'
import { MAX_RETIRED_HUBS, retiredBy, retirementBody } from '../../protocols/membership/retirement.ts'
import { POLICY_DOCUMENT } from '../../protocols/policy.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { blob } from '../database.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Document, Edition } from '../../protocols/document.ts'
import type { Retirement } from '../../protocols/membership/retirement.ts'
import type { Trust } from '../../protocols/membership/trust.ts'
import type { Database } from '../database.ts'

export const DOCUMENTS_TABLE = 'CREATE TABLE documents (name TEXT PRIMARY KEY, signed BLOB NOT NULL) STRICT'

/** `from` is the member that passed it on. */
type Listener = (document: Document, from?: string) => void

function isRetirement ({ name }: Edition): boolean {
  return retiredBy(name) !== undefined
}

/** The least counter that replaces a retired hub's document. Undefined if that is void, which a policy never is: having none allows the most. */
function floorOf ({ floors }: Retirement, name: string): number | undefined {
  return floors.get(name) ?? (name === POLICY_DOCUMENT ? 0 : undefined)
}

/** The newest of each of the network's documents that this member has seen. Only the root key can make it go back on one. */
export class Documents {
  private readonly newest = new Map<string, Document>()
  private readonly listeners: Listener[] = []
  private summary?: string

  constructor (private readonly database: Database, private readonly trust: Trust, private readonly clock: Clock) {
    for (const { signed } of database.all(z.object({ signed: blob }), 'SELECT signed FROM documents')) {
      const document = openDocument(signed, trust)
      this.newest.set(document.name, document)
    }
    for (const document of [...this.newest.values()]) { this.honour(document) }
  }

  /** Those to pass on, which a retired hub's are not. Retirements come first, since they decide what else is taken. */
  get all (): Document[] {
    return [...this.newest.values()].filter(({ hub }) => this.trust.retirement(hub) === undefined).sort((a, b) => Number(isRetirement(b)) - Number(isRetirement(a)))
  }

  /** Of all that are in force, a retired hub's included. */
  get names (): string[] {
    return [...this.newest.keys()]
  }

  /** Equal on two members that have nothing to give each other. */
  get digest (): string {
    return (this.summary ??= createHash('sha256').update(this.all.map(({ name, counter, hub }) => `${name} ${counter} ${hub}`).sort().join('\n')).digest('base64url').slice(0, 16))
  }

  get (name: string): Document | undefined {
    return this.newest.get(name)
  }

  /** Calls back with the stored document of that name, if any, and with each newer one. One that a retirement voids comes again with no body. The listener must not throw. */
  follow (name: string, listener: (document: Document) => void): void {
    this.onChange(document => { if (document.name === name) { listener(document) } })
    const document = this.get(name)
    if (document !== undefined) { listener(document) }
  }

  onChange (listener: Listener): void {
    this.listeners.push(listener)
  }

  /** Whether it would replace the one in force. A retired hub's counter counts for nothing. */
  wants (edition: Edition): boolean {
    const known = this.get(edition.name)
    const retirement = known && this.trust.retirement(known.hub)
    const floor = retirement && floorOf(retirement, edition.name)
    return floor === undefined ? isNewer(edition, known) : edition.hub !== known?.hub && edition.counter >= floor
  }

  /** Keeps it if it is the newest, and says whether it was. Throws unless the root key, or a hub in good standing, signed it. */
  adopt (signed: Uint8Array, from?: string): boolean {
    const document = openDocument(signed, this.trust)
    if (!this.wants(document)) { return false }
    this.check(document)
    const store = (): void => { this.database.run('INSERT OR REPLACE INTO documents VALUES (?, ?)', document.name, document.signed) }
    // The author's may be the only copy.
    if (from === undefined || isRetirement(document)) { this.database.durably(store) } else { store() }
    this.newest.set(document.name, document)
    const voided = this.honour(document)
    this.summary = undefined
    for (const changed of [document, ...voided]) {
      for (const listener of this.listeners) { listener(changed, from) }
    }
    return true
  }

  private check (document: Document): void {
    const retires = isRetirement(document)
    this.trust.checkNotRevoked({ id: document.hub, name: 'hub' })
    if (!retires && isFarAhead(document.counter, this.clock.now())) { throw new ReachError('INVALID_INPUT', 'the document\'s counter leaves no room for a later one.') }
    // Apart, so that no hub can leave the root key without room.
    const [limit, what] = retires ? [MAX_RETIRED_HUBS, 'retired hubs'] : [MAX_DOCUMENTS, 'documents']
    if (!this.newest.has(document.name) && [...this.newest.values()].filter(other => isRetirement(other) === retires).length >= limit) {
      throw new ReachError('OVERLOADED', `a network may have at most ${limit} ${what}.`)
    }
  }

  /** Puts a retirement in force. Returns the documents that it voids, without their bodies. */
  private honour ({ name, body }: Document): Document[] {
    const hub = retiredBy(name)
    if (hub === undefined) { return [] }
    const retirement = retirementBody.parse(body)
    this.trust.retire(hub, retirement)
    const voided = [...this.newest.values()].filter(document => document.hub === hub && floorOf(retirement, document.name) === undefined)
    for (const { name } of voided) {
      this.newest.delete(name)
      this.database.run('DELETE FROM documents WHERE name = ?', name)
    }
    return voided.map(document => ({ ...document, body: undefined }))
  }
}
