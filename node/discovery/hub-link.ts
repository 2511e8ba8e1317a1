import { sleep, within } from '../../protocols/clock.ts'
import { RENEW } from '../../protocols/directory.ts'
import { toFailure, toReachError } from '../../protocols/failure.ts'
import { DIAL_TIMEOUT, HEARTBEAT, SECOND } from '../../protocols/limits.ts'
import { ENROLMENT } from '../../protocols/membership/enrolment.ts'
import { denial } from '../../protocols/membership/trust.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { sharedController } from '../../protocols/shared-controller.ts'
import type { Events } from '../../protocols/events.ts'
import type { Identity } from '../identity/identity.ts'
import type { Member } from '../member/member.ts'
import type { Platform } from '../platform/platform.ts'
import type { Connection } from '@libp2p/interface'

/** A hub that every member is returning to answers slowly. */
export const HUB_PATIENCE = 10 * SECOND
const FIRST_WAIT = 100
const LONGEST_WAIT = 5 * SECOND

export interface HubLinkParts {
  platform: Platform
  events: Events
  member: Member
  identity: Identity
  /** Brings the hub and this agent up to date with each other. */
  join(hub: string): Promise<void>
  renewed(): void
  /** The link is up, and the card may have changed since the hub saw it. */
  joined(): void
}

/** Keeps the agent joined to one hub, with one heartbeat, and its credential fresh. */
export class HubLink {
  /** The hub that this agent is joined to. */
  hub?: string
  /** Why it is joined to none. */
  failure?: ReachError
  private attempt?: Promise<void>
  /** Aborted to end the present wait early. */
  private wait = sharedController()
  private readonly stopping = sharedController()

  constructor (private readonly parts: HubLinkParts) {
    parts.member.stack.libp2p.addEventListener('peer:disconnect', ({ detail }) => {
      if (detail.toString() === this.hub) { this.lose(new ReachError('UNREACHABLE', 'the hub closed the connection.')) }
    })
  }

  get isRevoked (): boolean {
    return this.failure?.details.reason === 'revoked'
  }

  /** An agent that is a member already starts without its hub, and joins when it can. */
  async start (): Promise<void> {
    const { identity, events } = this.parts
    await this.connect()
    if (this.failure !== undefined) {
      if (!identity.isEnrolled || identity.trust.hasExpired(identity.credential) || this.failure.code === 'DENIED') { throw this.failure }
      events.emit('warning', { code: this.failure.code, message: `started with no hub, and will keep trying: ${this.failure.message}` })
    }
    void this.supervise()
  }

  /** Tries now, if no hub is joined. Resolves when the attempt is over, however it went. */
  async connect (): Promise<void> {
    if (this.hub !== undefined || this.isRevoked || this.stopping.signal.aborted) { return }
    await (this.attempt ??= this.joinAny().finally(() => { this.attempt = undefined }))
  }

  /** The hub failed a request, so what it knows of this agent is in doubt. */
  lose (why: unknown): void {
    const { hub } = this
    if (hub === undefined) { return }
    this.hub = undefined
    this.failure = toReachError(toFailure(why, 'UNREACHABLE'))
    this.parts.events.emit('hub', { id: hub, connected: false })
    this.wait.abort()
  }

  stop (): void {
    this.hub = undefined
    this.stopping.abort(new ReachError('STOPPED', 'this agent has stopped.'))
    this.wait.abort()
  }

  private async supervise (): Promise<void> {
    const { clock, random } = this.parts.platform
    for (let failures = 0; !this.stopping.signal.aborted && !this.isRevoked;) {
      const { hub } = this
      const wait = hub === undefined ? Math.min(LONGEST_WAIT, FIRST_WAIT * 2 ** failures++) * (0.5 + random.fraction() / 2) : HEARTBEAT * (0.8 + random.fraction() * 0.4)
      this.wait = sharedController()
      const undisturbed = await sleep(clock, wait, this.wait.signal).then(() => true, () => false)
      if (!undisturbed) { continue }
      if (hub === undefined) {
        await this.connect()
      } else {
        failures = 0
        await this.beat(hub).catch(err => { this.lose(err) })
      }
    }
  }

  private async beat (hub: string): Promise<void> {
    const { member, identity } = this.parts
    const { documents } = await member.services.request(hub, RENEW, null, { timeout: HUB_PATIENCE, signal: this.stopping.signal })
    await member.trade.level(hub, documents)
    if (identity.need !== undefined) {
      await this.enrol(await member.paths.connect(hub))
      this.parts.joined()
    }
  }

  private async joinAny (): Promise<void> {
    const { identity, events } = this.parts
    for (const { id } of identity.hubs) {
      try {
        await this.join(id)
        this.stopping.signal.throwIfAborted()
        this.failure = undefined
        this.hub = id
        events.emit('hub', { id, connected: true })
        this.parts.joined()
        return
      } catch (err) {
        const failure = toFailure(err, 'UNREACHABLE')
        this.failure = err instanceof ReachError ? err : toReachError({ ...failure, message: `the hub did not answer (${failure.message}). Is \`reach hub\` running there?` })
        if (this.isRevoked) { break }
      }
    }
    if (this.isRevoked) { events.emit('warning', { code: 'DENIED', message: this.failure?.message ?? '' }) }
  }

  private async join (hub: string): Promise<void> {
    const { member } = this.parts
    const connection = await member.paths.connect(hub)
    try {
      await this.enrol(connection)
      const { kind } = await member.gate.greet(connection)
      if (kind !== 'hub') { throw denial('stranger', `${hub} is not a hub of this network.`) }
      await this.parts.join(hub)
      if (connection.status !== 'open') { throw new Error('the connection closed') }
    } catch (err) {
      connection.abort(new Error('could not join'))
      throw err
    }
  }

  private async enrol (connection: Connection): Promise<void> {
    const { identity, platform } = this.parts
    const { need } = identity
    if (need === undefined) { return }
    const { credential } = await within(platform.clock, DIAL_TIMEOUT, this.stopping.signal, async signal => ENROLMENT.ask(connection, need, signal))
    identity.accept(credential)
    this.parts.renewed()
  }
}
