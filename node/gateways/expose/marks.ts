import { hash } from 'node:crypto'
import { MAX_MARKS, UNCLAIMED } from '../../../protocols/claim.ts'
import type { Operation } from './upstream.ts'
import type { StandardJSONSchemaV1 } from '@standard-schema/spec'

function sorted (_: string, given: unknown): unknown {
  const value = (given as Partial<StandardJSONSchemaV1> | null | undefined)?.['~standard']?.jsonSchema?.output({ target: 'draft-2020-12' }) ?? given
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => a < b ? -1 : 1)) : value
}

/** Equal for values that differ only in the order of their keys. A Standard Schema counts as what it publishes. */
export function digest (value: unknown): string {
  return hash('sha256', JSON.stringify(value, sorted), 'base64url').slice(0, 22)
}

/**
 * What a server's claims bear: one mark for each list that it has had. Many servers go by a framework's default name, so the name alone tells
 * too little. A replica that starts later has either the first list, as a new process does, or the latest, as a shared server does.
 */
export class Marks {
  private identity?: string
  private marks: string[] = []

  constructor (private readonly serverId?: string) {}

  of (identity: unknown, operations: Operation[]): string[] {
    if (identity === undefined) { return [UNCLAIMED] }
    if (this.serverId !== undefined) { return [digest(this.serverId)] }
    if (this.identity !== digest(identity)) { this.marks = [] }
    this.identity = digest(identity)
    const mark = digest([identity, Object.fromEntries(operations.map(({ name, options }) => [name, [options.description, options.input]]))])
    const [first = mark, ...later] = this.marks
    return (this.marks = [...new Set([first, ...later.filter(other => other !== mark).slice(2 - MAX_MARKS), mark])])
  }
}
