import type { Arrival, Run } from '../../protocols/call/run.ts'

/** What the pipeline needs of a piece of work: one call's run, or one attempt at a task. */
export interface Work extends Pick<Run, 'name' | 'caller' | 'deadline' | 'working' | 'signal' | 'onDone' | 'accept' | 'refuse' | 'fail' | 'finish' | 'yield' | 'end' | 'progress' | 'expire'>, Partial<Pick<Run, 'queued' | 'crowd'>> {
  readonly arrival: Pick<Arrival, 'capability' | 'traceId' | 'isNotice' | 'context'>
}
