import { within } from '../../protocols/clock.ts'
import { toFailure, toReachError } from '../../protocols/failure.ts'
import { byPreference } from '../../protocols/hubs.ts'
import { DIAL_TIMEOUT, MINUTE } from '../../protocols/limits.ts'
import { ENROLMENT } from '../../protocols/membership/enrolment.ts'
import { denial } from '../../protocols/membership/trust.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { firstToAnswer } from './hub-choice.ts'
import type { Events } from '../../protocols/events.ts'
import type { Identity } from '../identity/identity.ts'
import type { Member } from '../member/member.ts'
import type { Platform } from '../platform/platform.ts'
import type { Connection } from '@libp2p/interface'

/** The longest wait before a renewal that failed is tried again. */
const RETRY = 5 * MINUTE

export interface HubJoinParts {
  platform: Platform
  events: Events
  member: Member
  identity: Identity
  /** Brings the hub and this agent up to date with each other. */
  join(hub: string): Promise<void>
  renewed(): void
}

/** Gets the agent into one of its hubs, enrolling or renewing on the way. */
export class HubJoin {
  private retry?: { hub: string, at: number }

  constructor (private readonly parts: HubJoinParts, private readonly stopped: AbortSignal) {}

  /** The agent's hubs, best first. */
  ranked (): string[] {
    const { identity } = this.parts
    const hubs = byPreference(identity.key.id, identity.hubs.map(({ id }) => id))
    const { redeemer } = identity
    return redeemer === undefined ? hubs : [redeemer, ...hubs.filter(hub => hub !== redeemer && identity.isEnrolled)]
  }

  async firstToAnswer (hubs: string[], failed: (hub: string, err: unknown) => void = () => {}): Promise<string | undefined> {
    const { platform, member } = this.parts
    return firstToAnswer(hubs, platform.clock, async hub => member.paths.connect(hub), failed)
  }

  /** Resolves to the hub that was joined. If none was, it throws a hub's refusal rather than another's silence. */
  async any (hubs: string[]): Promise<string> {
    const left = new Set(hubs)
    let failure: ReachError | undefined
    const failed = (hub: string, err: unknown): void => {
      const why = toFailure(err, 'UNREACHABLE')
      left.delete(hub)
      if (failure !== undefined && (why.code !== 'DENIED' || (failure.code === 'DENIED' && why.details?.reason === 'foreign'))) { return }
      failure = err instanceof ReachError ? err : toReachError({ ...why, message: `the hub did not answer (${why.message}). Is \`reach hub\` running there?` })
    }
    while (failure?.details.reason !== 'revoked' && !this.stopped.aborted) {
      const hub = await this.firstToAnswer([...left], failed)
      if (hub === undefined) { break }
      try {
        await this.join(hub)
        return hub
      } catch (err) {
        failed(hub, err)
      }
    }
    throw failure ?? new ReachError('UNREACHABLE', 'this agent knows of no hub that is in service. Give it a new invite.')
  }

  /** Resolves to whether the agent needed a credential, and now has it. */
  async enrol (hub: string, connect: () => Promise<Connection>): Promise<boolean> {
    const { identity, events, platform: { clock } } = this.parts
    if (this.retry?.hub === hub && clock.monotonic() < this.retry.at && !identity.trust.hasExpired(identity.credential)) { return false }
    try {
      const need = identity.needFrom(hub)
      if (need === undefined) { return false }
      const connection = await connect()
      const { credential } = await within(clock, DIAL_TIMEOUT, this.stopped, async signal => ENROLMENT.ask(connection, need, signal))
      identity.accept(credential)
    } catch (err) {
      if (!identity.outlasts(err)) { throw err }
      const { code, message } = toFailure(err, 'UNAVAILABLE')
      const { expires } = identity.credential
      this.retry = { hub, at: clock.monotonic() + Math.min(RETRY, (expires - clock.now()) / 10) }
      events.emit('warning', { code, message: `the credential was not renewed, and runs out at ${new Date(expires).toISOString()}: ${message}` })
      return false
    }
    this.parts.renewed()
    return true
  }

  private async join (hub: string): Promise<void> {
    const { member } = this.parts
    const connection = await member.paths.connect(hub)
    try {
      await this.enrol(hub, async () => connection)
      const { kind } = await member.gate.greet(connection)
      if (kind !== 'hub') { throw denial('stranger', `${hub} is not a hub of this network.`) }
      await this.parts.join(hub)
      this.stopped.throwIfAborted()
      if (connection.status !== 'open') { throw new Error('the connection closed') }
    } catch (err) {
      connection.abort(new Error('could not join'))
      throw err
    }
  }
}
