import { KiB, MiB } from '../../../protocols/limits.ts'
import { decode, pack } from '../../../protocols/value/codec.ts'
import { marks, query, runs } from './sql.ts'
import type { TaskRecord } from './records.ts'
import type { Sql } from './sql.ts'
import type { Entry } from '../../../protocols/task.ts'

/** The page that holds a task's parcel. The others are numbered by their first event. */
const PARCEL = -1
const LONGEST_TAIL = 2 * KiB
const READ_BYTES = MiB

export function sizeOf (entries: Entry[]): number {
  return entries.reduce((bytes, [, , body]) => bytes + 24 + (body?.length ?? 0), 0)
}

/** What is written once and never changed: parcels, and older events. It keeps a task's own row small. */
export class Pages {
  private readonly parcels = new Map<string, Uint8Array>()
  private unsaved: Array<[id: string, first: number, body: Uint8Array]> = []

  constructor (private readonly table: string) {}

  addParcel (id: string, parcel: Uint8Array): void {
    this.parcels.set(id, parcel)
    this.unsaved.push([id, PARCEL, parcel])
  }

  * parcelsOf (tasks: TaskRecord[]): Sql<Map<string, Uint8Array>> {
    for (const ids of runs(tasks.map(({ id }) => id).filter(id => !this.parcels.has(id)))) {
      const rows = yield * query<[string, Uint8Array]>(`SELECT id, body FROM ${this.table} WHERE first = ${PARCEL} AND id IN (${marks(ids.length)})`, ...ids)
      for (const [id, parcel] of rows) { this.parcels.set(id, parcel) }
    }
    return this.parcels
  }

  spill (task: TaskRecord): void {
    if (sizeOf(task.tail) <= LONGEST_TAIL) { return }
    this.unsaved.push([task.id, task.count - task.tail.length, pack(task.tail)])
    task.tail = []
  }

  /** Some of a task's events, from number `from` on: at least one, if it has any. */
  * entries ({ id, count, tail }: TaskRecord, from: number): Sql<Entry[]> {
    const entries: Entry[] = []
    const tailStart = count - tail.length
    if (from < tailStart) { yield * this.save() }
    for (let bytes = 0; from + entries.length < count && bytes < READ_BYTES;) {
      const at = from + entries.length
      const [first, page] = at >= tailStart ? [tailStart, tail] : yield * this.page(id, at)
      for (const entry of page.slice(at - first)) {
        bytes += sizeOf([entry])
        if (bytes > READ_BYTES && entries.length > 0) { break }
        entries.push(entry)
      }
    }
    return entries
  }

  * allEntries (task: TaskRecord, from: number): Sql<Entry[]> {
    let entries: Entry[] = []
    while (from + entries.length < task.count) { entries = entries.concat(yield * this.entries(task, from + entries.length)) }
    return entries
  }

  * save (): Sql {
    for (const run of runs(this.unsaved)) {
      yield { text: `INSERT INTO ${this.table} VALUES ${marks(run.length, '(?,?,?)')} ON CONFLICT DO NOTHING`, values: run.flat() }
    }
    this.unsaved = []
  }

  private * page (id: string, holding: number): Sql<[number, Entry[]]> {
    const [[first, body]] = yield * query<[number, Uint8Array]>(`SELECT first, body FROM ${this.table} WHERE id = ? AND first BETWEEN 0 AND ? ORDER BY first DESC LIMIT 1`, id, holding)
    const page = decode(body) as Entry[]
    if (first + page.length <= holding) { throw new Error(`event ${holding} of task ${id} is missing`) }
    return [first, page]
  }
}
