import { Uint8ArrayList } from 'uint8arraylist'
import { KiB, MiB } from '../limits.ts'
import { toError } from '../reach-error.ts'
import { NIL, decode, pack } from '../value/codec.ts'
import { Outbox } from './outbox.ts'
import { TOLERANCE } from './priority.ts'
import { RECORD_HEADER, RecordReader, receivedRecord } from './records.ts'
import { SendWindow } from './send-window.ts'
import type { Priority } from './priority.ts'
import type { Clock } from '../clock.ts'
import type { MessageStream } from '@libp2p/interface'

export const CHANNEL_PROTOCOL = '/agent-reach/channel/1.0.0'

/** A frame's kind, then its fields. */
export type Header = [kind: number, ...fields: unknown[]]

export interface WireListener {
  /** `size` is the frame's share of its batch, in bytes. A throw counts as a malformed frame. */
  frame(header: unknown[], value: unknown, size: number): void
  /** Bytes arrived, even if no whole frame did. */
  heard(): void
  closed(error?: Error): void
}

/** A peer sent what no peer should. */
export class MalformedFrame extends Error {}

/** Small batches keep both ends at work at once. A frame that starts no work counts for less. */
const BATCH_WEIGHT = 128
const CALL_WEIGHT = 4
const BATCH_BYTES = 32 * KiB
const NO_BYTES = new Uint8ArrayList()
const ARRAY_16 = 0xdc

/**
 * One stream of the channel. It carries frames in order, each a header and a value.
 * The frames of one tick leave as one MessagePack array: their headers, then their values.
 */
export class Wire {
  private readonly window: SendWindow
  private readonly outbox: Outbox
  private headers: Header[] = []
  private values: Uint8Array[] = []
  private bytes = 0
  private weight = 0
  /** Credit that the peer is due, if any. It rides on the next write. */
  private owed = 0
  private scheduled = false
  private open = true
  private ending = false

  constructor (private readonly stream: MessageStream, clock: Clock, public listener: WireListener) {
    // Bounds a peer that gives credit for what it has not read.
    stream.maxWriteBufferLength = 32 * MiB
    this.window = new SendWindow(clock)
    this.outbox = new Outbox({ write: bytes => { this.write(bytes) }, fail: err => { this.abort(err) } }, this.window)
    const reader = new RecordReader({
      message: bytes => { this.receive(bytes) },
      credited: total => { this.outbox.credit(total) },
      owe: total => {
        this.owed = total
        this.schedule()
      }
    })
    stream.addEventListener('message', ({ data }) => {
      if (!this.open) { return }
      this.listener.heard()
      try {
        for (const piece of data instanceof Uint8Array ? [data] : data) { reader.read(piece) }
      } catch (cause) {
        this.abort(new MalformedFrame(`malformed frame: ${toError(cause).message}`, { cause }))
      }
    })
    stream.addEventListener('remoteCloseWrite', () => { this.abort() })
    stream.addEventListener('close', ({ error }) => { this.abort(error) })
    if (stream.status !== 'open') { queueMicrotask(() => { this.abort() }) }
  }

  /** Bytes accepted and not yet sent. */
  get backlog (): number {
    return this.outbox.backlog
  }

  prioritise (priority: Priority): void {
    this.window.tolerance = TOLERANCE[priority]
  }

  /** Sends a frame that starts or ends a call. */
  sendCall (header: Header, value: Uint8Array): void {
    this.weight += CALL_WEIGHT - 1
    this.send(header, value)
  }

  /** Counts bytes that the next frame holds in its header towards the size of the batch. */
  weigh (bytes: number): void {
    this.weight += Math.floor(BATCH_WEIGHT * bytes / BATCH_BYTES)
  }

  send (header: Header, value: Uint8Array = NIL): void {
    if (!this.open) { return }
    this.schedule()
    this.headers.push(header)
    this.values.push(value)
    this.bytes += value.length
    if (++this.weight >= BATCH_WEIGHT || this.bytes >= BATCH_BYTES) { this.flush() }
  }

  /** Sends what is queued, then closes. */
  async end (): Promise<void> {
    this.flush()
    await this.outbox.drained()
    this.ending = true
    await this.stream.close().catch(err => { this.abort(err) })
  }

  abort (reason?: unknown): void {
    if (!this.open) { return }
    this.open = false
    this.outbox.discard()
    this.stream.abort(toError(reason ?? 'the channel was closed'))
    this.listener.closed(reason === undefined ? undefined : toError(reason))
  }

  private schedule (): void {
    if (this.scheduled) { return }
    this.scheduled = true
    // From a promise job, this runs once the other jobs have added their frames.
    process.nextTick(this.onTick)
  }

  private readonly onTick = (): void => {
    this.scheduled = false
    this.flush()
    // Calls that answers wake are made in promise jobs, which come after this. Credit waits for them, to share their write.
    if (this.owed > 0) { queueMicrotask(this.giveCredit) }
  }

  private readonly giveCredit = (): void => {
    if (this.owed > 0 && !this.scheduled) { this.write(NO_BYTES) }
  }

  private flush (): void {
    const { headers, values } = this
    if (headers.length === 0 || !this.open) { return }
    const tail = values[values.length - 1].length >= BATCH_BYTES ? values.pop() : undefined
    const packed = pack(headers)
    const head = Buffer.allocUnsafe(RECORD_HEADER + 3 + packed.length + this.bytes - (tail?.length ?? 0))
    head[RECORD_HEADER] = ARRAY_16
    let at = head.writeUInt16BE(headers.length + 1, RECORD_HEADER + 1)
    head.set(packed, at)
    at += packed.length
    for (const value of values) {
      head.set(value, at)
      at += value.length
    }
    this.headers = []
    this.values = []
    this.bytes = this.weight = 0
    this.outbox.send(head, tail)
  }

  private write (bytes: Uint8Array | Uint8ArrayList): void {
    if (!this.open || this.ending) { return }
    try {
      const { owed } = this
      this.owed = 0
      this.stream.send(owed === 0 ? bytes : new Uint8ArrayList(receivedRecord(owed), bytes))
    } catch (err) {
      this.abort(err)
    }
  }

  private receive (bytes: Buffer): void {
    const batch = decode(bytes, 1)
    const headers: unknown = Array.isArray(batch) ? batch[0] : undefined
    if (!Array.isArray(batch) || !Array.isArray(headers) || batch.length !== headers.length + 1) { throw new Error('not a batch') }
    const size = Math.ceil(bytes.length / headers.length)
    for (let index = 0; index < headers.length && this.open; index++) {
      if (!Array.isArray(headers[index])) { throw new Error('a header is not an array') }
      this.listener.frame(headers[index], batch[index + 1], size)
    }
  }
}
