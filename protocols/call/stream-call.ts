import { Fifo } from '../fifo.ts'
import { CALL_TIMEOUT } from '../limits.ts'
import { Call } from './call.ts'
import { ITEM_WINDOW } from './frames.ts'
import { ItemCredit } from './item-credit.ts'
import type { ReachError } from '../reach-error.ts'

type Step = IteratorResult<unknown, undefined>

const DONE: Step = { done: true, value: undefined }

/** A call that is read item by item. It has no total limit by default, and fails when it stands still. */
export class StreamCall extends Call {
  private items = new Fifo<unknown>()
  private sizes = new Fifo<number>()
  private readonly readers = new Fifo<PromiseWithResolvers<Step>>()
  private readonly credit = new ItemCredit(this)
  /** Thrown once the items that came before it are read, so that a cut stream never looks finished. */
  private error?: ReachError
  private idleLimit = CALL_TIMEOUT
  private movedAt = 0

  override schedule (): void {
    const { timeout, notAfter = Infinity } = this.request
    this.hardDeadline = Math.min(notAfter, this.startedAt + (timeout ?? Infinity))
    this.idleLimit = Math.max(this.target?.timeout ?? CALL_TIMEOUT, timeout ?? 0)
    this.touch()
  }

  read (): Promise<Step> {
    if (this.items.length > 0) {
      this.credit.read(this.sizes.shift() ?? 0)
      // A slow reader is no fault of the stream's.
      this.touch()
      return Promise.resolve({ done: false, value: this.items.shift() })
    }
    if (!this.settled) {
      const reader = Promise.withResolvers<Step>()
      this.readers.push(reader)
      return reader.promise
    }
    const { error } = this
    this.error = undefined
    return error === undefined ? Promise.resolve(DONE) : Promise.reject(error)
  }

  /** The reader has left. */
  close (): void {
    this.dropItems()
    if (!this.settled) {
      this.finishReaders()
      this.cancel()
    }
    this.error = undefined
  }

  result (value: unknown): void {
    this.request.onWhole?.()
    this.item(value, 0)
    this.end()
  }

  item (value: unknown, size: number): void {
    if (this.items.length > ITEM_WINDOW) { throw new Error('items were sent without credit') }
    this.received++
    this.touch()
    const reader = this.readers.shift()
    if (reader === undefined) {
      this.items.push(value)
      this.sizes.push(size)
    } else {
      this.credit.read(size)
      reader.resolve({ done: false, value })
    }
  }

  end (): void {
    this.settle()
    this.finishReaders()
  }

  override progress (value: unknown): void {
    this.touch()
    super.progress(value)
  }

  override expire (): void {
    if (this.deadline >= this.hardDeadline) {
      super.expire()
    } else if (this.items.length > 0) {
      this.awaitReader()
    } else {
      this.fail({ code: 'TIMEOUT', message: `the stream from ${this.description} stood still for ${this.idleLimit} ms, and was cancelled. A slow handler can keep it open with ctx.progress().` })
    }
  }

  protected reject (error: ReachError): void {
    if (error.code === 'CANCELLED') { this.dropItems() }
    const reader = this.readers.shift()
    if (reader === undefined) { this.error = error } else { reader.reject(error) }
    this.finishReaders()
  }

  private touch (): void {
    this.movedAt = this.owner.now()
    this.deadline = Math.min(this.hardDeadline, this.movedAt + this.idleLimit)
  }

  /** With items unread, it is the reader that stands still, and the capability's timeout does not apply to it. */
  private awaitReader (): void {
    const now = this.owner.now()
    if (now - this.movedAt < CALL_TIMEOUT) {
      this.deadline = Math.min(this.hardDeadline, now + this.idleLimit)
    } else {
      this.fail({ code: 'TIMEOUT', message: `the stream from ${this.description} was not read for ${Math.round(now - this.movedAt)} ms, and was cancelled.` })
    }
  }

  private dropItems (): void {
    this.items = new Fifo()
    this.sizes = new Fifo()
  }

  private finishReaders (): void {
    while (this.readers.length > 0) { this.readers.shift()?.resolve(DONE) }
  }
}
