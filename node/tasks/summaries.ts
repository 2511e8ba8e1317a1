import { hasEnded } from '../../protocols/task.ts'
import { DEAD, ENDED } from './history.ts'
import { BEHIND } from './sending/outbox.ts'
import { NAMED, rankOf } from './store/ranks.ts'
import { FOLLOWING, IN_LINE } from './working/inbox.ts'
import type { TaskQuery, TaskSummary } from './interface.ts'
import type { Ledger } from './store/ledger.ts'
import type { Received, Sent } from './store/records.ts'
import type { Store } from './store/store.ts'

type Either = Sent | Received

/** Tasks that one index holds in the order of their ranks. */
interface Range {
  column: 'id' | 'place'
  prefix: string
  end: string
}

const RANGES: Range[] = [{ column: 'id', prefix: 'd', end: NAMED.slice(1) }, { column: 'id', prefix: 'm', end: '~' }, { column: 'place', prefix: '', end: '~' }]
const PAGE = 1000
const IN_ORDER = 'the task ahead of it in its order'

function waitOfSent ({ queue, pin, state, cancelling }: Sent): string | undefined {
  if (queue === BEHIND) { return IN_ORDER }
  if (pin === undefined) { return 'a provider' }
  if (cancelling === true) { return `"${pin.name}" to confirm that it is cancelled` }
  if (state === 'routed') { return `"${pin.name}" to ${pin.hub === undefined ? 'acknowledge it' : 'collect it from the hub'}` }
  return state === 'delivered' ? `its turn at "${pin.name}"${pin.after === undefined ? '' : `, after ${pin.after[0]}`}` : undefined
}

function waitOfReceived ({ queue, state, capability, error }: Received, provides: (capability: string) => boolean): string | undefined {
  if (state !== 'delivered') { return undefined }
  if (queue === IN_LINE) { return IN_ORDER }
  if (queue.startsWith(FOLLOWING)) { return `${queue.slice(FOLLOWING.length)}, which has the same key` }
  if (!provides(capability)) { return 'the capability to be provided' }
  return error === undefined ? 'a free slot' : 'its next try'
}

function labelOf (task: Either): string | undefined {
  return 'from' in task ? undefined : task.label
}

export function summarise (task: Either, provides: (capability: string) => boolean): TaskSummary {
  const { id, capability, state, traceId, created, error } = task
  const [side, peer, waiting] = 'from' in task ? ['received', task.from.name, waitOfReceived(task, provides)] as const : ['sent', task.pin?.name, waitOfSent(task)] as const
  return { id, side, capability, state, peer, label: labelOf(task), traceId, created, waiting: hasEnded(state) ? undefined : waiting, error }
}

/** Most tasks have ended, so the index of queues is no help in finding those, and `|| ''` keeps it from being used. */
function queuesOf (state: TaskQuery['state']): string {
  if (state === undefined) { return '' }
  if (state === 'dead') { return `queue = '${DEAD}' AND` }
  return state !== 'unfinished' && hasEnded(state) ? `queue || '' = '${ENDED}' AND` : `queue NOT IN ('${DEAD}', '${ENDED}') AND`
}

/** Reads a page at a time, so that a long search holds up no other work. */
export async function listTasks (store: Store, { side, state, capability, label, limit }: TaskQuery & { limit: number }, belowRank = '~'): Promise<Either[]> {
  const queues = queuesOf(state)
  const matches = (task: Either): boolean => (state === undefined || state === 'unfinished' || task.state === state) && (capability === undefined || task.capability === capability) &&
    (label === undefined || (labelOf(task) ?? null) === label) &&
    // A task that was given back is another store's now.
    !('from' in task && task.state === 'pending')
  const read = async (name: 'outbox' | 'inbox', { column, prefix, end }: Range, below: string): Promise<Either[]> => (
    store.run(tx => (tx[name] as Ledger<Either>).where(`${queues} ${column} > ? AND ${column} < ? ORDER BY ${column} DESC LIMIT ?`, prefix, prefix + (below < end ? below : end), PAGE), { synced: false })
  )
  const found: Either[] = []
  for (const name of side === undefined ? ['outbox', 'inbox'] as const : [side === 'sent' ? 'outbox' : 'inbox'] as const) {
    for (const range of RANGES) {
      let [below, count] = [belowRank, 0]
      while (count < limit) {
        const page = await read(name, range, below)
        const kept = page.filter(matches)
        count += kept.length
        found.push(...kept)
        if (page.length < PAGE) { break }
        below = rankOf(page[PAGE - 1])
      }
    }
  }
  return found
}
