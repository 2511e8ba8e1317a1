import { createHash } from 'node:crypto'
import { Events } from '../protocols/events.ts'
import type { EventMap } from '../protocols/events.ts'

export type FaultKind = 'partition' | 'heal' | 'cut' | 'link' | 'crash' | 'restart' | 'pause' | 'resume' | 'skew'

/** What agents and hubs report, and what the simulator does to them. */
export interface TraceEvents extends EventMap {
  started: { id: string }
  /** With all that this start of it sent. */
  stopped: { bytes: number, writes: number }
  fault: { kind: FaultKind, detail: string }
}

/** `at` is in milliseconds since the run began. `node` is a name, with `#2` and so on for replicas. */
export type TraceEntry<Name extends keyof TraceEvents = keyof TraceEvents> = { [Event in Name]: TraceEvents[Event] & { at: number, node: string, event: Event } }[Name]

export function digestOf (trace: readonly TraceEntry[]): string {
  const hash = createHash('sha256')
  for (const entry of trace) { hash.update(JSON.stringify(entry)) }
  return hash.digest('hex').slice(0, 16)
}

/** Hears every event, whatever its name. */
export class TracedEvents extends Events {
  constructor (private readonly record: <Name extends keyof EventMap>(name: Name, event: EventMap[Name]) => void) {
    super()
  }

  override wants (): boolean {
    return true
  }

  override emit<Name extends keyof EventMap> (name: Name, event: EventMap[Name]): void {
    this.record(name, event)
    super.emit(name, event)
  }
}
