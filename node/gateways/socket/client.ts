import { ReachError } from '../../../protocols/reach-error.ts'
import { Caller } from '../core/caller.ts'
import { asReachError, leaving } from '../core/failure.ts'
import { readFrame, unknownType } from './frames.ts'
import { Offers } from './offers.ts'
import { Requests } from './requests.ts'
import { Runs } from './runs.ts'
import { VERBS } from './verbs.ts'
import type { Frame, RequestId } from './frames.ts'
import type { Guests } from './guests.ts'
import type { Line } from './line.ts'
import type { Errand } from './verbs.ts'
import type { Events } from '../../../protocols/events.ts'
import type { Agent } from '../../index.ts'

const OWN_VERBS = ['join', 'provide', 'withdraw', 'cancel', 'more']
const ENDLESS = new Set(['subscribe', 'task.events', 'task.result'])

/** One program on its socket: what it asks for, what it provides, and the agent that it acts as. */
export class Client {
  private readonly requests: Requests
  private readonly runs: Runs
  private guest?: Promise<Agent>
  private stage: 'new' | 'joining' | 'shut out' | 'working' | 'leaving' = 'new'

  constructor (private readonly line: Line, private caller: Caller, private offers: Offers, private readonly guests: Guests, events: Events) {
    this.requests = new Requests(line, events)
    this.runs = new Runs(line, events)
  }

  /** Throws if the frame names no request or run that could be told what is wrong. */
  receive (json: Buffer): void {
    const reading = readFrame(json)
    const { id, run } = reading.fault === undefined ? reading.frame : reading
    try {
      if (reading.fault !== undefined) { throw reading.fault }
      if (run !== undefined) { return this.runs.take(run, reading.frame, json.length, this.caller) }
      if (id === undefined) { throw new ReachError('INVALID_INPUT', 'a frame needs an "id" or a "run".') }
      this.request(id, reading.frame)
    } catch (err) {
      const error = asReachError(err)
      if (run !== undefined) { return this.runs.fail(run, error.code === 'INVALID_INPUT' ? new ReachError('INVALID_OUTPUT', `the provider's answer cannot be used: ${error.message}`) : error) }
      if (id === undefined || this.requests.has(id)) { throw error }
      this.line.send({ type: 'error', id, error })
    }
  }

  /** Takes no more calls, and resolves once those under way have ended. */
  async drain (): Promise<void> {
    this.stage = 'leaving'
    await this.offers.removeAll(this.runs)
    await this.runs.idle()
    await this.requests.drain(leaving())
  }

  async close (): Promise<void> {
    this.stage = 'leaving'
    const withdrawn = this.offers.removeAll(this.runs)
    this.requests.close(new ReachError('CANCELLED', 'the gateway\'s client has gone.'))
    this.runs.close()
    await Promise.all([withdrawn, this.guest?.then(async agent => this.guests.release(this.caller, agent), () => {})])
  }

  private request (id: RequestId, frame: Frame): void {
    const { type, parent, traceparent, tracestate, window } = frame
    if (type === 'cancel') { return this.requests.cancel(id, new ReachError('CANCELLED', 'the client cancelled the request.')) }
    if (type === 'more') { return this.requests.more(id, frame.count ?? 1) }
    if (this.requests.has(id)) { throw new ReachError('INVALID_INPUT', 'a request has the id of one that is still open.') }
    const verb = VERBS.get(type) ?? this.ownVerb(type)
    this.checkStage(frame)
    const ctx = parent === undefined ? undefined : this.runs.context(parent)
    const caller = (ctx ?? traceparent) === undefined ? this.caller : this.caller.within({ traceparent, tracestate }, ctx)
    void this.requests.serve(id, { window, isEndless: ENDLESS.has(type) }, means => verb({ frame, caller, ctx, ...means }, frame))
  }

  /** A client that meant to be an agent of its own must never act as the gateway's. */
  private checkStage ({ type, parent }: Frame): void {
    if (this.stage === 'leaving') {
      if (parent === undefined) { throw leaving() }
    } else if (type === 'join') {
      if (this.stage !== 'new' && this.stage !== 'shut out') { throw new ReachError('INVALID_INPUT', '"join" must be a socket\'s first request.') }
      this.stage = 'joining'
    } else if (this.stage === 'joining' || this.stage === 'shut out') {
      throw new ReachError('DENIED', 'this socket has asked to join, and has not. Wait for the result of "join".')
    } else {
      this.stage = 'working'
    }
  }

  private ownVerb (type: string): (errand: Errand, frame: Frame) => Promise<unknown> {
    if (type === 'provide') { return async (_, { capability, options = {} }) => this.offers.add(this.caller, capability, options, this.runs) }
    if (type === 'withdraw') { return async (_, { capability }) => this.offers.remove(capability, this.runs) }
    if (type === 'join') { return async (_, frame) => this.join(frame) }
    throw unknownType(type, [...VERBS.keys(), ...OWN_VERBS])
  }

  private async join ({ name, invite }: Frame): Promise<Pick<Agent, 'id' | 'name' | 'tenant'>> {
    const agent = await (this.guest = this.guests.admit(this.caller, name, invite)).catch(err => {
      if (this.stage === 'joining') { this.stage = 'shut out' }
      throw err
    })
    this.caller = new Caller(agent, this.caller.rights)
    this.offers = new Offers()
    if (this.stage === 'joining') { this.stage = 'working' }
    return { id: agent.id, name: agent.name, tenant: agent.tenant }
  }
}
