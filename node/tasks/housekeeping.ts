import { DEAD, ENDED } from './history.ts'
import { marks, runs } from './store/sql.ts'
import type { Sql } from './store/sql.ts'
import type { Tx } from './store/store.ts'

const PAGE = 1024
/** How many ended tasks of the low tiers are remembered, on each side. */
const KEPT_IN_MEMORY = 20_000

/** Deletes some of the ended tasks whose time is up. Returns whether there may be more. */
export function * prune ({ outbox, inbox, now }: Tx, onDisk: boolean): Sql<boolean> {
  let hasMore = false
  for (const ledger of [outbox, inbox]) {
    for (const queue of [ENDED, DEAD]) {
      const [[crowded] = [now]] = onDisk ? [] : yield * ledger.sweep<[number]>(table => `SELECT due FROM ${table} WHERE queue = ? ORDER BY due DESC LIMIT 1 OFFSET ?`, queue, KEPT_IN_MEMORY)
      const old = yield * ledger.sweep<[string]>(table => `SELECT id FROM ${table} WHERE queue = ? AND due <= ? ORDER BY due LIMIT ?`, queue, Math.max(now, crowded), PAGE)
      for (const ids of runs(old.flat())) {
        for (const suffix of ['', '_pages']) { yield * ledger.sweep(table => `DELETE FROM ${table}${suffix} WHERE id IN (${marks(ids.length)})`, ...ids) }
      }
      hasMore ||= old.length === PAGE
    }
  }
  return hasMore
}

/** Three ranges of the index, which leave out the ended tasks without reading them. */
export function unfinishedIn (table: string): string {
  const ranges = [`queue < '${DEAD}'`, `queue > '${DEAD}' AND queue < '${ENDED}'`, `queue > '${ENDED}'`]
  return `SELECT ${ranges.map(range => `(SELECT count(*) FROM ${table} WHERE ${range})`).join(' + ')}`
}

export function * countUnfinished ({ outbox, inbox }: Tx): Sql<{ sent: number, received: number }> {
  return { sent: Number(yield * outbox.sweep(unfinishedIn)), received: Number(yield * inbox.sweep(unfinishedIn)) }
}
