import { waitUpTo } from '../../../protocols/clock.ts'
import { MiB, SECOND } from '../../../protocols/limits.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import { asReachError, leaving } from '../core/failure.ts'
import { Shares } from '../core/shares.ts'
import { Feed, frame } from './feed.ts'
import type { Timer } from '../../../protocols/clock.ts'
import type { DoorParts, Reply } from '../core/door.ts'
import type { Holder } from '../core/shares.ts'
import type { Visit } from '../core/visit.ts'

/** What is kept for a client that comes back: more than the kernel's buffers can have swallowed. */
const KEEP = { each: 8 * MiB, all: 256 * MiB }
const MAX_RUNNING = 2048
const MAX_ENDED = 16_384
/** A source that fails this soon, and before its first event, is answered with a status. */
const FIRST_EVENT_WAIT = SECOND

export interface Outlet {
  /** Aborts once the client has gone for good. */
  signal: AbortSignal
  /** Returns a promise if the client is behind. */
  send(event: string, value: unknown, id?: string): Promise<void> | undefined
  /** Progress is news, not data: it is dropped if the client is behind. */
  progress(value: unknown): void
  /** Says that the stream is open, with no wait for an event. */
  ready(): void
}

export interface Source {
  run(outlet: Outlet): Promise<void>
  /** It says when it is `ready`, and is not waited for when the gateway stops. */
  isEndless?: boolean
  /** It gives its events their ids, and can start again from any. So nothing is kept for it. */
  isDurable?: boolean
}

interface Entry {
  id: string
  caller: Holder
  /** Of the request that began it. */
  path: string
  source: Source
  feed: Feed
  work: AbortController
  timer?: Timer
}

/** The streams of server-sent events that are open, or may still be resumed. */
export class Feeds {
  private readonly running = new Map<string, Entry>()
  /** Oldest first. */
  private readonly ended = new Map<string, Entry>()
  private readonly shares: Shares
  private kept = 0

  /** `window` is how many milliseconds a client has to come back. */
  constructor (private readonly parts: DoorParts, private readonly window: number) {
    this.shares = new Shares(MAX_RUNNING, 'open streams', 'gateway streams', parts.events)
  }

  /** A request with `Last-Event-ID` never starts its source again. */
  async open (visit: Visit, source: Source): Promise<Reply> {
    const last = visit.header('last-event-id') ?? ''
    if (last !== '' && source.isDurable !== true) { return this.resume(visit, last, visit.path) }
    const entry = this.add(visit, source)
    const { id, feed, work } = entry
    const begun = Promise.withResolvers<void>()
    const numbered = (event: string, value: unknown, own?: string): string => frame(event, value, source.isDurable === true ? own : `${id}.${feed.count}`)
    let isBegun = false
    const ready = (): void => {
      isBegun = true
      begun.resolve()
    }
    const send: Outlet['send'] = (event, value, own) => {
      ready()
      return feed.push(numbered(event, value, own))
    }
    const progress = (value: unknown): void => { if (feed.isFull) { this.parts.events.refuse('gateway progress') } else { void send('progress', value) } }
    const end = (last: string): void => {
      feed.end(last)
      if (this.stopRunning(entry) && source.isDurable !== true) { this.ended.set(id, entry) }
      this.makeRoom()
      begun.resolve()
    }
    if (source.isDurable !== true) { void feed.push(numbered('open', { stream: id })) }
    work.signal.addEventListener('abort', () => { end(numbered('error', work.signal.reason)) })
    const abandon = (): void => { work.abort(visit.signal.reason) }
    visit.signal.addEventListener('abort', abandon)
    if (visit.signal.aborted) { abandon() }
    let failure: unknown
    source.run({ signal: work.signal, send, progress, ready }).then(() => { end(numbered('end', null, 'end')) }, err => {
      failure = err
      end(numbered('error', asReachError(err)))
    })
    await (source.isEndless === true ? begun.promise : waitUpTo(this.parts.clock, FIRST_EVENT_WAIT, begun.promise))
    visit.signal.removeEventListener('abort', abandon)
    if (!work.signal.aborted && (isBegun || failure === undefined)) { return this.reply(visit, entry, 0) }
    this.remove(entry)
    throw failure ?? work.signal.reason
  }

  /** `last` is the id of the last event that the client had, or the stream's own. */
  resume (visit: Visit, last: string, path?: string): Reply {
    const [, id = '', number = '-1'] = /^([\w-]+)(?:\.(\d+))?$/.exec(last) ?? []
    const entry = this.find(visit, id)
    const count = Number(number) + 1
    const cannot = (why: string): ReachError => {
      this.parts.events.refuse('gateway resume')
      return new ReachError('UNAVAILABLE', `cannot resume the stream: ${why}. Start again without Last-Event-ID.`, { retryable: false, details: { reason: 'cannot resume' } })
    }
    if (entry === undefined) { throw cannot(`it is unknown, or was left for over ${this.window / SECOND} s, or ended and gave up its room to newer streams, or the gateway has restarted`) }
    if ((path ?? entry.path) !== entry.path) { throw cannot('that event belongs to another request') }
    if (!entry.feed.holds(count)) { throw cannot(count > entry.feed.count ? 'it never had that event' : 'the events after that one are no longer kept') }
    // This status tells an EventSource to stop coming back.
    return entry.feed.isEnded && count === entry.feed.count ? { status: 204, headers: {} } : this.reply(visit, entry, count)
  }

  cancel (visit: Visit, id: string): void {
    this.find(visit, id)?.work.abort(new ReachError('CANCELLED', 'the client cancelled the stream.'))
  }

  drain (): void {
    for (const { source, work } of this.running.values()) { if (source.isEndless === true) { work.abort(leaving()) } }
  }

  close (): void {
    for (const entry of [...this.running.values(), ...this.ended.values()]) { this.remove(entry, leaving()) }
  }

  private find (visit: Visit, id: string): Entry | undefined {
    const entry = this.running.get(id) ?? this.ended.get(id)
    return entry?.caller.id === visit.caller.id ? entry : undefined
  }

  private has ({ id }: Entry): boolean {
    return this.running.has(id) || this.ended.has(id)
  }

  private add (visit: Visit, source: Source): Entry {
    const { clock, random } = this.parts
    this.shares.take(visit.caller)
    const feed = new Feed({
      clock,
      keep: change => {
        if (source.isDurable === true || !this.has(entry)) { return 0 }
        this.kept += change
        this.makeRoom()
        return this.kept > KEEP.all ? 0 : KEEP.each
      },
      onReader: isThere => {
        entry.timer?.cancel()
        if (!isThere && this.has(entry)) { entry.timer = clock.after(source.isDurable === true ? 0 : this.window, () => { this.remove(entry) }) }
      }
    })
    const entry: Entry = { id: random.bytes(12).toString('base64url'), caller: visit.caller, path: visit.path, source, feed, work: new AbortController() }
    this.running.set(entry.id, entry)
    return entry
  }

  private stopRunning ({ id, caller }: Entry): boolean {
    const wasRunning = this.running.delete(id)
    if (wasRunning) { this.shares.give(caller) }
    return wasRunning
  }

  private reply (visit: Visit, { id, source, feed }: Entry, count: number): Reply {
    const headers = { 'content-type': 'text/event-stream', 'cache-control': 'no-store', 'x-accel-buffering': 'no', ...source.isDurable === true ? {} : { location: `${visit.base}/v1/streams/${id}` } }
    return { status: 200, headers, body: feed.read(count, visit) }
  }

  private makeRoom (): void {
    for (const entry of this.ended.values()) {
      if (this.ended.size <= MAX_ENDED && this.kept <= KEEP.all) { return }
      this.remove(entry)
    }
  }

  private remove (entry: Entry, reason?: ReachError): void {
    const { id, source, feed, work, timer } = entry
    timer?.cancel()
    if ((this.stopRunning(entry) || this.ended.delete(id)) && source.isDurable !== true) { this.kept -= feed.behind }
    if (!feed.isEnded) { work.abort(reason ?? new ReachError('CANCELLED', 'the gateway\'s client has gone.')) }
  }
}
