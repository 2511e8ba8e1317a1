import type { Arrival, Run } from '../../protocols/call/run.ts'
import type { Failure } from '../../protocols/failure.ts'
import type { Sender } from '../tasks/store/records.ts'
import type { UserStatement } from '../tasks/store/sql.ts'

/** What the pipeline needs of a piece of work: one call's run, or one attempt at a task. */
export interface Work extends Pick<Run, 'name' | 'deadline' | 'working' | 'signal' | 'rule' | 'onDone' | 'accept' | 'refuse' | 'fail' | 'finish' | 'yield' | 'end' | 'progress' | 'handedOff' | 'expire'>, Partial<Pick<Run, 'queued' | 'crowd' | 'span' | 'input'>> {
  readonly caller: Sender
  /** Cuts it off. An attempt records that as `lost`. */
  abort(why: Failure, type: 'lost'): void
  /** Only an attempt at a task has this. `writes` are committed with its result. */
  readonly task?: { id: string, round: number, key?: string, attempt: number, writes: UserStatement[] }
  readonly arrival: Pick<Arrival, 'capability' | 'traceId' | 'traceparent' | 'tracestate' | 'isNotice' | 'context' | 'at'>
  watcher?: { ended(run: Work, failure?: Failure): void }
}
