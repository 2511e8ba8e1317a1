import { ReachError } from '../../protocols/reach-error.ts'
import { MAX_RECORDED_VALUE } from './format.ts'
import type { Scribe } from './format.ts'

/** The items of one answer, in their recorded form, up to the size of one value. */
export class Harvest {
  readonly items: unknown[] = []
  private size = 0

  constructor (private readonly scribe: Scribe) {}

  add (value: unknown): void {
    if (this.size > MAX_RECORDED_VALUE) { return }
    const item = this.record(value)
    this.size += JSON.stringify(item).length
    this.items.push(this.size > MAX_RECORDED_VALUE && this.items.length > 0 ? { $omitted: 'the items pass 1 MiB.' } : item)
  }

  /** A fan-out's outcome and a task's event may hold an error, which is not a value that agents send. */
  private record (value: unknown): unknown {
    const error: unknown = (value as { error?: unknown } | null | undefined)?.error
    if (!(error instanceof ReachError)) { return this.scribe.value(value) }
    return { ...this.scribe.value({ ...value as object, error: undefined }) as object, error: { $error: this.scribe.failure(error) } }
  }
}
