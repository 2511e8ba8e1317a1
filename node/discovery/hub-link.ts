import { backOff, sleep, waitUpTo } from '../../protocols/clock.ts'
import { RENEW } from '../../protocols/directory.ts'
import { toFailure, toReachError } from '../../protocols/failure.ts'
import { SMALL_NETWORK } from '../../protocols/hubs.ts'
import { HEARTBEAT, MINUTE, SECOND } from '../../protocols/limits.ts'
import { jittered } from '../../protocols/random.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { sharedController } from '../../protocols/shared-controller.ts'
import { HubJoin } from './hub-join.ts'
import type { HubJoinParts } from './hub-join.ts'
import type { Service } from '../../protocols/call/service.ts'
import type { z } from 'zod'

/** A hub that every member is returning to answers slowly. */
export const HUB_PATIENCE = 10 * SECOND
/** A hub that takes longer than this over a request is left for another that answers. */
const SLOW = SECOND
const FIRST_WAIT = 100
/** The longest wait between tries. It grows with the outage, but stays well inside the lease. */
const LONGEST_WAIT = { atFirst: 5 * SECOND, shareOfOutage: 0.05, atLast: 30 * SECOND }
/** In a large network the waits are longer, so that a hub that is coming back is dialled at a rate that it can turn away. */
const WAIT_FOR_EACH_MEMBER = 2
/** The least time between moves, so that busy hubs do not pass members back and forth. */
const STAY = { slow: 30 * SECOND, advised: 10 * MINUTE }
const TRIES_AT_START = 3

/** As a busy hub does. One that refuses, or is silent, is not worth a wait. */
function wasCutOff (failure?: ReachError): boolean {
  return failure?.code === 'UNREACHABLE' && failure.details.refused !== true && (failure.cause as Error | undefined)?.name !== 'TimeoutError'
}

export interface HubLinkParts extends HubJoinParts {
  /** The link is up, and the card may have changed since the hub saw it. */
  joined(): void
  /** Every hub has been tried, and none was joined. */
  alone(): void
}

/** Keeps the agent joined to one hub, with one heartbeat, and its credential fresh. */
export class HubLink {
  /** The hub that this agent is joined to. */
  hub?: string
  /** Why it is joined to none. */
  failure?: ReachError
  /** Since when no hub has been found, on the monotonic clock. Undefined between hubs too. */
  aloneSince?: number
  /** How many members were online when a hub last said. */
  members = 0
  private readonly joiner: HubJoin
  private attempt?: Promise<void>
  private order: { first?: string, last?: string } = {}
  private readonly stayUntil = { slow: 0, advised: 0 }
  /** Aborted when the present hub is left. */
  private tenure = sharedController()
  /** Aborted to end the present wait early. */
  private wait = sharedController()
  private readonly stopping = sharedController()

  constructor (private readonly parts: HubLinkParts) {
    this.joiner = new HubJoin(parts, this.stopping.signal)
    parts.member.stack.libp2p.addEventListener('peer:disconnect', ({ detail }) => {
      if (detail.toString() === this.hub) { this.lose(new ReachError('UNREACHABLE', 'the hub closed the connection.')) }
    })
  }

  get isRevoked (): boolean {
    return this.failure?.details.reason === 'revoked'
  }

  /** An agent that has joined before starts without its hub, and joins when it can. */
  async start (): Promise<void> {
    const { identity, events, platform } = this.parts
    await this.connect()
    for (let tries = 0; tries < TRIES_AT_START && wasCutOff(this.failure); tries++) {
      await sleep(platform.clock, this.backOff(tries) * (1 + platform.random.fraction()), this.stopping.signal)
      await this.connect()
    }
    if (this.failure !== undefined) {
      if (!identity.hasJoined || identity.trust.hasExpired(identity.credential) || this.failure.code === 'DENIED') { throw this.failure }
      events.emit('warning', { code: this.failure.code, message: `started with no hub, and will keep trying: ${this.failure.message}` })
    }
    void this.supervise()
  }

  /** Tries now, if no hub is joined. Resolves when the attempt is over, however it went. */
  async connect (): Promise<void> {
    if (this.hub !== undefined || this.isRevoked || this.stopping.signal.aborted) { return }
    await (this.attempt ??= this.joinAny().finally(() => { this.attempt = undefined }))
  }

  /** Asks the present hub. If that fails the hub is left, since what it knows of this agent is in doubt. */
  async ask<Request extends z.ZodType, Reply extends z.ZodType> (service: Service<Request, Reply>, request: z.input<Request>): Promise<z.output<Reply>> {
    const { hub, tenure: { signal }, parts: { member, platform } } = this
    if (hub === undefined) { throw this.failure ?? new ReachError('UNREACHABLE', 'no hub is joined.') }
    let waiting = true
    const slow = platform.clock.after(SLOW, () => { void this.move('slow', this.joiner.ranked(), () => waiting) })
    try {
      return await member.services.request(hub, service, request, { timeout: HUB_PATIENCE, signal })
    } catch (err) {
      if (!signal.aborted) { this.lose(err) }
      throw err
    } finally {
      waiting = false
      slow.cancel()
    }
  }

  /** Waits for `answer`. In a small network, whose records are in the DHT all along, it waits only `ms`. */
  async heed (answer: Promise<boolean>, ms: number): Promise<boolean> {
    if (this.members > SMALL_NETWORK) { return answer }
    let answered = false
    await waitUpTo(this.parts.platform.clock, ms, answer.then(value => { answered = value }))
    return answered
  }

  stop (): void {
    this.hub = undefined
    for (const controller of [this.stopping, this.tenure, this.wait]) { controller.abort(new ReachError('STOPPED', 'this agent has stopped.')) }
  }

  private lose (why: unknown, next?: string): void {
    const { hub } = this
    if (hub === undefined) { return }
    this.hub = undefined
    this.order = { first: next, last: hub }
    this.failure = toReachError(toFailure(why, 'UNREACHABLE'))
    this.tenure.abort()
    this.wait.abort()
    this.parts.events.emit('hub', { id: hub, connected: false })
  }

  /** The old connection stays open meanwhile, so that no hub takes the agent for gone. */
  private async move (reason: keyof typeof STAY, hubs: string[], stillWanted = () => true): Promise<void> {
    const { hub, parts: { platform: { clock } } } = this
    const others = hubs.filter(other => other !== hub)
    if (others.length === 0 || clock.monotonic() < this.stayUntil[reason]) { return }
    this.stayUntil[reason] = clock.monotonic() + STAY[reason]
    const next = await this.joiner.firstToAnswer(others)
    if (next === undefined || this.hub !== hub || !stillWanted()) { return }
    this.lose(new ReachError('UNREACHABLE', 'the agent is moving to another hub.'), next)
    await this.connect()
  }

  private async supervise (): Promise<void> {
    const { clock, random } = this.parts.platform
    for (let failures = 0; !this.stopping.signal.aborted && !this.isRevoked;) {
      const { hub } = this
      if (hub !== undefined) { failures = 0 }
      const wait = hub === undefined ? jittered(this.backOff(failures++), random) : HEARTBEAT * (0.8 + random.fraction() * 0.4)
      this.wait = sharedController()
      if (await sleep(clock, wait, this.wait.signal).then(() => true, () => false)) { await (hub === undefined ? this.connect() : this.beat(hub)) }
    }
  }

  private backOff (failures: number): number {
    const now = this.parts.platform.clock.monotonic()
    const longest = Math.max(LONGEST_WAIT.atFirst, (now - (this.aloneSince ?? now)) * LONGEST_WAIT.shareOfOutage, this.members * WAIT_FOR_EACH_MEMBER)
    return backOff(failures, Math.max(FIRST_WAIT, this.members), Math.min(LONGEST_WAIT.atLast, longest))
  }

  private async beat (hub: string): Promise<void> {
    const { member } = this.parts
    try {
      if (!this.joiner.ranked().includes(hub)) { throw new ReachError('UNAVAILABLE', 'the hub was retired.') }
      const { documents, members, move } = await this.ask(RENEW, null)
      this.members = members
      await member.trade.level(hub, documents)
      if (await this.joiner.enrol(hub, async () => member.paths.connect(hub))) { this.parts.joined() }
      if (move !== undefined) { await this.move('advised', [move]) }
    } catch (err) {
      if (this.hub === hub) { this.lose(err) }
    }
  }

  private async joinAny (): Promise<void> {
    const { events, platform, joined, alone } = this.parts
    const { first, last } = this.order
    const place = (hub: string): number => Number(hub === last) - Number(hub === first)
    try {
      this.hub = await this.joiner.any(this.joiner.ranked().sort((a, b) => place(a) - place(b)))
    } catch (err) {
      this.failure = err as ReachError
      this.aloneSince ??= platform.clock.monotonic()
      if (this.isRevoked) { events.emit('warning', { code: 'DENIED', message: this.failure.message }) } else if (!this.stopping.signal.aborted) { alone() }
      return
    }
    this.failure = this.aloneSince = undefined
    this.tenure = sharedController()
    this.wait.abort()
    events.emit('hub', { id: this.hub, connected: true })
    joined()
  }
}
