import { ReachError } from '../../../protocols/reach-error.ts'
import { asReachError } from '../core/failure.ts'
import { END } from './verbs.ts'
import type { RequestId } from './frames.ts'
import type { Line } from './line.ts'
import type { Errand } from './verbs.ts'
import type { Events } from '../../../protocols/events.ts'

const MAX_OPEN = 16_384

interface Open {
  work: AbortController
  /** How many more items the client has room for. */
  credit: number
  isEndless: boolean
  wake?(): void
}

/** What one socket's client has asked for, and not yet been answered. Each request ends with exactly one frame. */
export class Requests {
  private readonly open = new Map<RequestId, Open>()
  private onIdle?: () => void

  constructor (private readonly line: Line, private readonly events: Events) {}

  has (id: RequestId): boolean {
    return this.open.has(id)
  }

  async serve (id: RequestId, { window = Infinity, isEndless }: { window?: number, isEndless: boolean }, verb: (means: Pick<Errand, 'signal' | 'send' | 'progress'>) => Promise<unknown>): Promise<void> {
    const { line, events } = this
    const request: Open = { work: new AbortController(), credit: window, isEndless }
    const { signal } = request.work
    const mustWait = (): boolean => !signal.aborted && (request.credit <= 0 || line.backlog !== undefined)
    const room = async (): Promise<void> => {
      while (mustWait()) {
        await new Promise<void>(resolve => {
          request.wake = resolve
          void line.backlog?.then(resolve)
        })
      }
    }
    const send: Errand['send'] = (type, value) => {
      if (!signal.aborted) { line.send({ type, id, value }) }
      if (type !== 'item' && type !== 'message') { return undefined }
      request.credit--
      return mustWait() ? room() : undefined
    }
    const progress = (value: unknown): void => { if (line.backlog === undefined) { line.send({ type: 'progress', id, value }) } else { events.refuse('gateway progress') } }
    try {
      if (this.open.size >= MAX_OPEN) {
        events.refuse('gateway socket requests')
        throw new ReachError('OVERLOADED', `a socket may have ${MAX_OPEN} requests open. Wait for some to end.`)
      }
      this.open.set(id, request)
      const value = await verb({ signal, send, progress })
      // Items were withheld from the moment of the abort.
      if (value === END) { signal.throwIfAborted() }
      line.send(value === END ? { type: 'end', id } : { type: 'result', id, value: value ?? null })
    } catch (err) {
      line.send({ type: 'error', id, error: asReachError(signal.aborted ? signal.reason : err) })
    }
    this.open.delete(id)
    if (this.open.size === 0) { this.onIdle?.() }
  }

  more (id: RequestId, count: number): void {
    const request = this.open.get(id)
    if (request === undefined) { return }
    request.credit += count
    request.wake?.()
  }

  cancel (id: RequestId, reason: ReachError): void {
    const request = this.open.get(id)
    request?.work.abort(reason)
    request?.wake?.()
  }

  /** Ends those that would never end, and resolves once the rest have. */
  async drain (reason: ReachError): Promise<void> {
    for (const [id, { isEndless }] of this.open) { if (isEndless) { this.cancel(id, reason) } }
    if (this.open.size > 0) { await new Promise<void>(resolve => { this.onIdle = resolve }) }
  }

  close (reason: ReachError): void {
    for (const id of this.open.keys()) { this.cancel(id, reason) }
  }
}
