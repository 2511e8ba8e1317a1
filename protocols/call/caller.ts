import { waitUpTo } from '../clock.ts'
import { MiB, SECOND } from '../limits.ts'
import { Budget } from './budget.ts'
import { Deadlines } from './deadlines.ts'
import { isService } from './frames.ts'
import { Link } from './link.ts'
import { SignalWatch } from './signal-watch.ts'
import { StreamCall } from './stream-call.ts'
import { ValueCall } from './value-call.ts'
import type { Call, CallOwner, CallRequest, Target } from './call.ts'
import type { LinkParts } from './link.ts'
import type { RedialParts } from './redial.ts'
import type { CallEvent, Events } from '../events.ts'
import type { Failure } from '../failure.ts'
import type { ReachError } from '../reach-error.ts'

const MAX_CALLS = 131_072
const MAX_BYTES = 1024 * MiB

const STOPPED: Failure = { code: 'STOPPED', message: 'this agent has stopped. A call that it had already sent may have run.' }

/** Every call that this agent has made and that has not settled, and its links to the peers that have them. */
export class Caller implements CallOwner {
  private readonly links = new Map<string, Link>()
  private readonly calls: Deadlines<Call>
  private readonly budget = new Budget(MAX_CALLS, MAX_BYTES)
  private readonly signals = new SignalWatch()
  private readonly parts: LinkParts
  private begun = 0
  private stopped = false
  private onQuiet?: () => void

  constructor (parts: RedialParts & { events: Events }) {
    let lanes = 0
    this.parts = { ...parts, nextLane: () => ++lanes, retired: link => { this.links.delete(link.peer) } }
    this.calls = new Deadlines(parts.clock)
  }

  get pending (): number {
    return this.calls.size
  }

  /** `build` may throw, which rejects the call. */
  call (build: () => CallRequest): Promise<unknown> {
    return new Promise((resolve, reject) => { this.begin(new ValueCall(build(), this, resolve, reject)) })
  }

  /** Nothing is sent until the first item is asked for, so a stream that nobody reads holds nothing. */
  stream (request: CallRequest): AsyncIterableIterator<unknown> {
    const call = new StreamCall(request, this)
    const iterator: AsyncIterableIterator<unknown> = {
      [Symbol.asyncIterator]: () => iterator,
      next: () => {
        if (call.number === 0 && !call.settled) { this.begin(call) }
        return call.read()
      },
      return: async () => {
        call.close()
        return { done: true, value: undefined }
      }
    }
    return iterator
  }

  /** The link to a peer, if it was called lately. */
  link (peer: string): Link | undefined {
    return this.links.get(peer)
  }

  send (call: Call, target: Target): void {
    if (call.settled) { return }
    const retime = target.timeout !== call.target?.timeout
    call.target = target
    if (retime) { this.schedule(call) }
    let link = this.links.get(target.id)
    if (link === undefined) { this.links.set(target.id, link = new Link(this.parts, target.id)) }
    link.lane(call.request.priority).send(call)
  }

  /** Gives open calls up to `grace` to settle, fails the rest, and tells their providers. */
  async stop (grace: number): Promise<void> {
    const { clock } = this.parts
    if (this.calls.size > 0 && grace > 0) { await waitUpTo(clock, grace, new Promise<void>(resolve => { this.onQuiet = resolve })) }
    this.stopped = true
    for (const call of this.calls.all()) { call.fail(STOPPED) }
    this.calls.stop()
    await waitUpTo(clock, SECOND, Promise.all([...this.links.values()].map(async link => link.close())))
  }

  now (): number {
    return this.parts.clock.monotonic()
  }

  moved (call: Call, why: Failure): void {
    if (this.reports('call:moved', call)) { this.parts.events.emit('call:moved', { ...describe(call), from: call.target?.id, error: why.code }) }
  }

  ended (call: Call, error?: ReachError): void {
    if (call.number === 0) { return }
    const { input, signal, parentSignal } = call.request
    this.calls.forget(call)
    this.budget.give(input.length)
    this.signals.remove(signal, call)
    this.signals.remove(parentSignal, call)
    if (this.reports('call:end', call)) {
      this.parts.events.emit('call:end', { ...describe(call), provider: call.target?.id, ms: this.now() - call.startedAt, error: error?.code })
    }
    if (this.calls.size === 0) { this.onQuiet?.() }
  }

  private begin (call: Call): void {
    const { capability, input, signal, parentSignal, route } = call.request
    // The network's own upkeep goes on under any load.
    const full = this.budget.isFull() && !isService(capability)
    call.number = ++this.begun
    call.startedAt = this.now()
    this.budget.take(input.length)
    if (this.reports('call:start', call)) { this.parts.events.emit('call:start', describe(call)) }
    if (this.stopped) {
      call.fail(STOPPED)
    } else if (full) {
      this.parts.events.refuse('open calls')
      call.fail({ code: 'OVERLOADED', message: `this agent already has ${MAX_CALLS} calls, or ${MAX_BYTES / MiB} MiB of input, in flight. Wait for some before calling "${capability}".` })
    } else {
      this.schedule(call)
      this.signals.add(signal, call)
      this.signals.add(parentSignal, call)
      if (!call.settled) { route.start(call) }
    }
  }

  private schedule (call: Call): void {
    call.schedule()
    this.calls.watch(call)
  }

  private reports (event: 'call:start' | 'call:end' | 'call:moved', call: Call): boolean {
    return this.parts.events.wants(event) && !isService(call.request.capability)
  }
}

function describe ({ number, request }: Call): CallEvent {
  return { call: number, capability: request.capability, traceId: request.traceId }
}
