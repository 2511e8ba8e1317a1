import { pipe } from 'it-pipe'
import { Uint8ArrayList } from 'uint8arraylist'
import { Fifo } from '../fifo.ts'
import { CHUNK, CHUNK_BYTES, CREDIT_EVERY, LAST, RECORD_HEADER, writeRecordHeader } from './records.ts'
import type { SendWindow } from './send-window.ts'

/** An honest peer never leaves this many unread, since it has fewer calls open. */
const MAX_MESSAGES = 131_072

export interface OutboxSink {
  write(bytes: Uint8Array | Uint8ArrayList): void
  fail(error: unknown): void
}

/** Sends messages in order, as credit allows. A small one goes at once; a large one goes in chunks. */
export class Outbox {
  /** Bytes that wait for credit. */
  backlog = 0
  private queue = new Fifo<Uint8ArrayList>()
  private pumping?: Promise<void>
  private wake?: () => void

  constructor (private readonly sink: OutboxSink, private readonly window: SendWindow) {}

  /** `head` starts with room for a record header. `tail` is a large value, sent from where it lies. */
  send (head: Buffer, tail?: Uint8Array): void {
    const length = head.length - RECORD_HEADER
    if (tail === undefined && this.pumping === undefined && length <= CHUNK_BYTES && this.window.room > 0) {
      this.window.spend(length)
      this.sink.write(writeRecordHeader(head, LAST, length))
      return
    }
    if (this.queue.length >= MAX_MESSAGES) {
      this.sink.fail(new Error('the peer does not read what it is sent'))
      return
    }
    const message = new Uint8ArrayList(head.subarray(RECORD_HEADER), ...(tail === undefined ? [] : [tail]))
    this.backlog += message.length
    this.queue.push(message)
    this.pumping ??= this.pump()
  }

  credit (total: number): void {
    this.window.credit(total)
    this.wake?.()
  }

  async drained (): Promise<void> {
    await this.pumping
  }

  discard (): void {
    this.queue = new Fifo()
    this.backlog = 0
    this.wake?.()
  }

  private async pump (): Promise<void> {
    // Lets `send` note that the pump runs, before the pump can note that it has stopped.
    await Promise.resolve()
    while (this.queue.length > 0) {
      await pipe(this.cut(), records => this.pace(records))
    }
    this.pumping = undefined
  }

  private * cut (): Generator<Uint8ArrayList> {
    for (let message = this.queue.first; message !== undefined; message = this.queue.first) {
      const length = Math.min(message.length, CHUNK_BYTES, Math.max(CREDIT_EVERY, Math.floor(this.window.part)))
      const type = length === message.length ? LAST : CHUNK
      const record = new Uint8ArrayList(writeRecordHeader(Buffer.allocUnsafe(RECORD_HEADER), type, length), message.sublist(0, length))
      message.consume(length)
      if (type === LAST) { this.queue.shift() }
      yield record
    }
  }

  private async pace (records: Iterable<Uint8ArrayList>): Promise<void> {
    for (const record of records) {
      while (this.window.room <= 0 && this.backlog > 0) {
        await new Promise<void>(resolve => { this.wake = resolve })
      }
      if (this.backlog === 0) { return }
      this.backlog -= record.length - RECORD_HEADER
      this.window.spend(record.length - RECORD_HEADER)
      this.sink.write(record)
    }
  }
}
