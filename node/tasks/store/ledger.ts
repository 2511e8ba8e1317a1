import { Pages } from './pages.ts'
import { NAMED, rankOf } from './ranks.ts'
import { marks, query, runs } from './sql.ts'
import type { Packing } from './packing.ts'
import type { TaskRecord } from './records.ts'
import type { Sql, Value } from './sql.ts'

type Row = [id: string, due: number, tell: number | null, record: Uint8Array]

const COLUMNS = ['queue', 'due', 'tell', 'line', 'seq', 'claim', 'place', 'record']
const REPLACE = COLUMNS.map(column => `${column} = excluded.${column}`).join(', ')

export interface Due<Task> {
  tasks: Task[]
  /** When more will be due. */
  next: number
}

/**
 * The outbox or the inbox, during one transaction. Each task is read once and written once, many to a statement,
 * however many steps it takes meanwhile.
 */
export class Ledger<Task extends TaskRecord> {
  readonly pages: Pages
  /** Every task that was `put`. */
  readonly changed = new Set<Task>()
  private readonly loaded = new Map<string, Task | undefined>()
  private readonly unsaved = new Set<Task>()
  private readonly storedStates = new Map<Task, Task['state']>()

  constructor (private readonly table: string, private readonly packing: Packing<Task>, private readonly now: number) {
    this.pages = new Pages(`${table}_pages`)
  }

  put (task: Task): void {
    this.loaded.set(task.id, task)
    this.changed.add(task)
    this.unsaved.add(task)
  }

  /** The tasks that are new, or in another state than they were. */
  moved (): Task[] {
    return [...this.changed].filter(task => task.state !== this.storedStates.get(task))
  }

  /** Reads ahead, so that `get` costs no statement. */
  * load (ids: string[]): Sql {
    for (const run of runs(ids.filter(id => !this.loaded.has(id)))) {
      yield * this.read(`id IN (${marks(run.length)})`, run)
      for (const id of run) { this.loaded.set(id, this.loaded.get(id)) }
    }
  }

  * get (id: string): Sql<Task | undefined> {
    if (!this.loaded.has(id)) { yield * this.load([id]) }
    return this.loaded.get(id)
  }

  * where (condition: string, ...values: Value[]): Sql<Task[]> {
    yield * this.save()
    return yield * this.read(condition, values)
  }

  /** The first tasks of a queue that are due. */
  * due (queue: string, limit: number): Sql<Due<Task>> {
    return yield * this.earliest('due', 'queue = ? AND', [queue], limit, task => task.queue === queue ? task.due : undefined)
  }

  /** The first tasks whose senders are to be told something. */
  * untold (limit: number): Sql<Due<Task>> {
    return yield * this.earliest('tell', '', [], limit, task => task.tell)
  }

  /** Gives a task the last place in its line. Returns whether another is ahead. */
  * joinLine (task: Task): Sql<boolean> {
    const last = yield * this.before({ line: task.line, seq: Number.MAX_SAFE_INTEGER })
    if (task.line !== undefined) { task.seq = (last?.seq ?? 0) + 1 }
    return last !== undefined
  }

  * before ({ line, seq = 0 }: Pick<Task, 'line' | 'seq'>): Sql<Task | undefined> {
    return line === undefined ? undefined : (yield * this.where('line = ? AND seq < ? ORDER BY seq DESC LIMIT 1', line, seq))[0]
  }

  /** For a task that has left its line, this is the head. */
  * after ({ line, seq = 0 }: Pick<Task, 'line' | 'seq'>): Sql<Task | undefined> {
    return line === undefined ? undefined : (yield * this.where('line = ? AND seq > ? ORDER BY seq LIMIT 1', line, seq))[0]
  }

  /** The names of the queues that start with `prefix`, at one step of the index each. */
  * queues (prefix: string): Sql<string[]> {
    yield * this.save()
    const names: string[] = []
    for (;;) {
      const [[name] = ['']] = yield * query<[string]>(`SELECT queue FROM ${this.table} WHERE queue > ? ORDER BY queue LIMIT 1`, names.at(-1) ?? prefix)
      if (!name.startsWith(prefix)) { return names }
      names.push(name)
    }
  }

  /** A clock that was set back between two runs leaves tasks due far ahead. In the queues that start with `prefix`, this ends each wait of over `longest`. */
  * endLongWaits (prefix: string, longest: number): Sql {
    for (const queue of yield * this.queues(prefix)) { yield * query(`UPDATE ${this.table} SET due = ? WHERE queue = ? AND due > ?`, this.now, queue, this.now + longest) }
  }

  /** Runs a statement on the table as a whole. It may change when a task is `due`, and its `tell`. */
  * sweep<Found extends unknown[]> (statement: (table: string) => string, ...values: Value[]): Sql<Found[]> {
    yield * this.save()
    return yield * query<Found>(statement(this.table), ...values)
  }

  * save (): Sql {
    for (const run of runs([...this.unsaved])) {
      const values: Value[] = []
      for (const task of run) {
        this.pages.spill(task)
        // Only an id that holds no time needs the index of places.
        const place = task.id.startsWith(NAMED) ? rankOf(task) : null
        values.push(task.id, task.queue, task.due, task.tell ?? null, task.seq === undefined ? null : task.line ?? null, task.seq ?? null, task.claim ?? null, place, this.packing.write(task))
      }
      yield { text: `INSERT INTO ${this.table} VALUES ${marks(run.length, '(?,?,?,?,?,?,?,?,?)')} ON CONFLICT (id) DO UPDATE SET ${REPLACE}`, values }
    }
    this.unsaved.clear()
    yield * this.pages.save()
  }

  private * read (condition: string, values: Value[]): Sql<Task[]> {
    const rows = (yield { text: `SELECT id, due, tell, record FROM ${this.table} WHERE ${condition}`, values }) as Row[]
    return rows.map(([id, due, tell, record]) => {
      let task = this.loaded.get(id)
      if (task === undefined) {
        this.loaded.set(id, task = this.packing.read(id, record))
        this.storedStates.set(task, task.state)
      }
      // A statement on the whole table may have changed these two, and no other.
      return this.unsaved.has(task) ? task : Object.assign(task, { due, tell: tell ?? undefined })
    })
  }

  /** Merges what is stored with what is not saved yet, rather than save it and then change it again. */
  private * earliest (column: 'due' | 'tell', scope: string, values: Value[], limit: number, timeOf: (task: Task) => number | undefined): Sql<Due<Task>> {
    const { now } = this
    const stored = yield * this.read(`${scope} ${column} <= ? ORDER BY ${column}, id LIMIT ?`, [...values, now, limit])
    const isFull = stored.length === limit
    const [[later] = [Infinity]] = isFull ? [[now]] : yield * query<[number]>(`SELECT ${column} FROM ${this.table} WHERE ${scope} ${column} > ? ORDER BY ${column} LIMIT 1`, ...values, now)
    const timed = [...new Set(isFull ? stored : [...stored, ...this.unsaved])].map(task => ({ task, time: timeOf(task) ?? Infinity }))
    const ready = timed.filter(({ time }) => time <= now).sort((a, b) => a.time - b.time)
    const next = timed.reduce((soonest, { time }) => time > now ? Math.min(soonest, time) : soonest, ready.length > limit ? now : later)
    return { tasks: ready.slice(0, limit).map(({ task }) => task), next }
  }
}
