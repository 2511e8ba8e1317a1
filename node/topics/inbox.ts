import { Fifo } from '../../protocols/fifo.ts'
import { MiB } from '../../protocols/limits.ts'
import { secretsIn } from '../../protocols/masking.ts'
import { messageOf } from '../../protocols/reach-error.ts'
import { headersOf } from '../../protocols/trace.ts'
import { noteOf } from '../telemetry/error-note.ts'
import type { MessageInfo, Missed, SubscribeOptions, TopicListener } from './interface.ts'
import type { Events } from '../../protocols/events.ts'
import type { ReachError } from '../../protocols/reach-error.ts'
import type { OpenSpan } from '../../protocols/trace.ts'
import type { CallerInfo } from '../interface.ts'
import type { Tracer } from '../telemetry/tracer.ts'

export const DEFAULT_BUFFER = 65_536
const MAX_BYTES = 128 * MiB

export function describeMissed ({ pattern, count, reason, from }: Missed): string {
  const what = count === undefined ? 'may have missed messages' : `missed ${count} message${count === 1 ? '' : 's'}`
  return `the subscription to "${pattern}" ${what} from "${from.name}", ${reason === 'slow' ? 'because it is read too slowly' : 'which could not be sent again'}.`
}

/** One listener, and the messages that wait for it. */
export class Inbox {
  private waiting = new Fifo<{ data: unknown, info: MessageInfo, size: number }>()
  private bytes = 0
  private isBusy = false
  private isClosed = false
  /** By publisher, since they were last reported. */
  private readonly dropped = new Map<CallerInfo, number>()

  constructor (private readonly pattern: string, private readonly listener: TopicListener, private readonly options: SubscribeOptions & { buffer: number }, private readonly events: Events, private readonly tracer: Tracer) {}

  take (data: unknown, info: MessageInfo, size: number): void {
    if (this.isClosed) { return }
    if (!this.isBusy) {
      this.hand(data, info)
      return
    }
    this.waiting.push({ data, info, size })
    this.bytes += size
    while (this.waiting.length > this.options.buffer || this.bytes > MAX_BYTES) { this.dropOldest() }
  }

  miss (missed: Omit<Missed, 'pattern'>): void {
    const { pattern, options: { onMissed }, events } = this
    if (this.isClosed) { return }
    events.refuse(missed.reason === 'slow' ? 'slow subscriber' : 'lost messages', missed.from.id)
    if (onMissed === undefined) {
      events.emit('warning', { code: missed.reason === 'slow' ? 'OVERLOADED' : 'UNREACHABLE', message: describeMissed({ pattern, ...missed }) })
    } else {
      (async () => onMissed({ pattern, ...missed }))().catch(err => { this.threw(err) })
    }
  }

  /** The subscription is over, and not by its listener's wish. */
  end (why: ReachError): void {
    const { pattern, options: { onEnd }, events } = this
    this.close()
    events.emit('warning', { code: why.code, message: `the subscription to "${pattern}" has ended: ${why.message}` });
    (async () => onEnd?.(why))().catch(err => { this.threw(err) })
  }

  close (): void {
    this.isClosed = true
    this.waiting = new Fifo()
  }

  private hand (data: unknown, info: MessageInfo): void {
    try {
      const span = this.tracer.receive(info.topic, info)
      const result = span === undefined ? this.listener(data, info) : this.traced(span, data, info)
      if (typeof (result as PromiseLike<unknown> | undefined)?.then !== 'function') { return }
      this.isBusy = true
      Promise.resolve(result).then(this.resume, err => {
        this.threw(err, data)
        this.resume()
      })
    } catch (err) {
      this.threw(err, data)
    }
  }

  private traced (span: OpenSpan, data: unknown, info: MessageInfo): unknown {
    const failed = (err: unknown): void => { span.end(noteOf({ code: 'HANDLER_FAILED', message: messageOf(err) }, secretsIn(data))) }
    span.peer = { id: info.from.id, name: info.from.name }
    try {
      const result = span.within(() => this.listener(data, { ...info, traceId: span.traceId, ...headersOf(span) }))
      if (result instanceof Promise) { result.then(() => { span.end() }, failed) } else { span.end() }
      return result
    } catch (err) {
      failed(err)
      throw err
    }
  }

  private readonly resume = (): void => {
    this.isBusy = false
    while (!this.isBusy) {
      const next = this.waiting.shift()
      if (next === undefined) { return }
      this.bytes -= next.size
      this.hand(next.data, next.info)
    }
  }

  private dropOldest (): void {
    const { info: { from }, size } = this.waiting.shift() as { info: MessageInfo, size: number }
    this.bytes -= size
    if (this.dropped.size === 0) {
      queueMicrotask(() => {
        for (const [from, count] of this.dropped) { this.miss({ reason: 'slow', count, from }) }
        this.dropped.clear()
      })
    }
    this.dropped.set(from, (this.dropped.get(from) ?? 0) + 1)
  }

  private threw (err: unknown, data?: unknown): void {
    this.events.emit('warning', noteOf({ code: 'HANDLER_FAILED', message: `a listener of "${this.pattern}" threw: ${messageOf(err)}` }, secretsIn(data)))
  }
}
