import { createHash } from 'node:crypto'
import { z } from 'zod'
import { MAX_DOCUMENTS, isNewer, openDocument } from '../../protocols/document.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { blob } from '../database.ts'
import type { Document } from '../../protocols/document.ts'
import type { Trust } from '../../protocols/membership/trust.ts'
import type { Database } from '../database.ts'

export const DOCUMENTS_TABLE = 'CREATE TABLE documents (name TEXT PRIMARY KEY, signed BLOB NOT NULL) STRICT'

/** `from` is the member that passed it on. */
type Listener = (document: Document, from?: string) => void

/** The newest of each of the network's documents that this member has seen. It never goes back to an older one. */
export class Documents {
  private readonly newest = new Map<string, Document>()
  private readonly listeners: Listener[] = []
  private summary?: string

  constructor (private readonly database: Database, private readonly trust: Trust) {
    for (const { signed } of database.all(z.object({ signed: blob }), 'SELECT signed FROM documents')) {
      const document = openDocument(signed, trust)
      this.newest.set(document.name, document)
    }
  }

  get all (): Document[] {
    return [...this.newest.values()]
  }

  /** Equal on two members that have nothing to give each other. */
  get digest (): string {
    return (this.summary ??= createHash('sha256').update(this.all.map(({ name, counter, hub }) => `${name} ${counter} ${hub}`).sort().join('\n')).digest('base64url').slice(0, 16))
  }

  get (name: string): Document | undefined {
    return this.newest.get(name)
  }

  /** Calls back with the stored document of that name, if any, and with each newer one. The listener must not throw. */
  follow (name: string, listener: (document: Document) => void): void {
    this.onChange(document => { if (document.name === name) { listener(document) } })
    const document = this.get(name)
    if (document !== undefined) { listener(document) }
  }

  onChange (listener: Listener): void {
    this.listeners.push(listener)
  }

  /** Keeps it if it is the newest, and says whether it was. Throws unless a hub in good standing signed it. */
  adopt (signed: Uint8Array, from?: string): boolean {
    const document = openDocument(signed, this.trust)
    const known = this.get(document.name)
    if (!isNewer(document, known)) { return false }
    this.trust.checkNotRevoked({ id: document.hub, name: 'hub' })
    if (known === undefined && this.newest.size >= MAX_DOCUMENTS) { throw new ReachError('OVERLOADED', `a network may have at most ${MAX_DOCUMENTS} documents.`) }
    const store = (): void => { this.database.run('INSERT OR REPLACE INTO documents VALUES (?, ?)', document.name, document.signed) }
    // The author's may be the only copy.
    if (from === undefined) { this.database.durably(store) } else { store() }
    this.newest.set(document.name, document)
    this.summary = undefined
    for (const listener of this.listeners) { listener(document, from) }
    return true
  }
}
