import { multiaddr } from '@multiformats/multiaddr'
import { backOff } from '../../protocols/clock.ts'
import { HEARTBEAT, MINUTE, SECOND } from '../../protocols/limits.ts'
import { PING } from '../../protocols/relay.ts'
import { isLoopbackAddress, joinCircuit } from '../stack/addresses.ts'
import type { Standing } from './standing.ts'
import type { Timer } from '../../protocols/clock.ts'
import type { HubAddress } from '../../protocols/membership/invite.ts'
import type { Member } from '../member/member.ts'
import type { Platform } from '../platform/platform.ts'

const FIRST_WAIT = 250
const LONGEST_WAIT = 10 * SECOND
/** How often an agent that has no second relay to choose looks for one. */
const LOOK_AGAIN = 2 * MINUTE
/** A relay under load answers slowly, and hanging up would cut its circuits. */
const PATIENCE = 10 * SECOND
const TRIES_A_ROUND = 3
const ADDRESSES_A_RELAY = 3

export interface ReservationParts {
  platform: Platform
  member: Member
  standing: Standing
  /** The hub that this agent is joined to. */
  hub(): string | undefined
  /** The member's addresses have changed. */
  moved(): void
}

/** Keeps one reservation for an agent that may need a relay, and two for one that cannot be dialled. */
export class Reservations {
  /** What the card names. A lost relay stays until another replaces it, so that callers find the agent there after a restart. */
  private listed: HubAddress[] = []
  private round: Promise<void> = Promise.resolve()
  private isQueued = false
  private failures = 0
  private timer?: Timer

  constructor (private readonly parts: ReservationParts) {
    const { stack, stopped } = parts.member
    for (const change of ['connection:open', 'connection:close'] as const) {
      stack.libp2p.addEventListener(change, ({ detail }) => {
        if (this.listed.some(({ id }) => id === detail.remotePeer.toString())) { this.after(FIRST_WAIT) }
      })
    }
    stopped.addEventListener('abort', () => { this.timer?.cancel() })
  }

  /** The relays that hold a reservation now. */
  get held (): HubAddress[] {
    return this.listed.filter(({ id }) => this.parts.member.paths.circuits.isReserved(id))
  }

  /** Resolves once the first relay is on the card, or none can be had now. The rest follows in the background. */
  async renew (): Promise<void> {
    if (!this.parts.standing.needsRelay) { return }
    const first = this.round = this.round.then(async () => this.fill(Math.min(1, this.parts.standing.wanted)))
    this.queue()
    return first
  }

  /** Resolves once the round in progress is over. */
  async settled (): Promise<void> {
    return this.round
  }

  private queue (): void {
    if (this.isQueued) { return }
    this.isQueued = true
    this.round = this.round.then(async () => {
      this.isQueued = false
      await this.review()
    })
  }

  private async review (): Promise<void> {
    const { standing, hub } = this.parts
    await Promise.all(this.held.filter(({ id }) => id !== hub()).map(async ({ id }) => this.keepAlive(id)))
    if (this.held.length < standing.wanted || standing.isStale) { await standing.survey() }
    await this.fill(standing.wanted)
    if (this.held.length < Math.min(standing.wanted, standing.candidates.length)) {
      this.after(backOff(++this.failures, FIRST_WAIT, this.held.length === 0 ? LONGEST_WAIT : HEARTBEAT))
    } else {
      this.failures = 0
      // The hub link's own heartbeat covers the hub.
      this.after(this.held.some(({ id }) => id !== hub()) ? HEARTBEAT : LOOK_AGAIN)
    }
  }

  private async keepAlive (relay: string): Promise<void> {
    const { services, paths } = this.parts.member
    await services.request(relay, PING, null, { timeout: PATIENCE }).catch(() => { paths.hangUp(relay, 'the relay stopped answering') })
  }

  private async fill (wanted: number): Promise<void> {
    const { member, standing } = this.parts
    const choices = standing.candidates.filter(({ id }) => !this.held.some(relay => relay.id === id) && standing.isWorthTrying(id))
    for (const relay of choices.slice(0, TRIES_A_ROUND)) {
      if (this.held.length >= wanted || member.stopped.aborted) { break }
      if (await this.reserve(relay)) { this.list(relay) }
    }
  }

  private async reserve ({ id, addresses }: HubAddress): Promise<boolean> {
    const { paths, gate } = this.parts.member
    try {
      await gate.greet(await paths.connect(id, { at: { kind: 'relay', name: 'relay', addresses } }))
      await paths.circuits.reserve(id)
      return true
    } catch {
      // The next round tries again, and `diagnose` reports an agent with no relay.
      return false
    }
  }

  /** Callers try the first, so relays that are not hubs come first and spare the hubs. */
  private list (added: HubAddress): void {
    const { member: { stack }, standing, moved } = this.parts
    const others = [...new Set([...this.held, ...this.listed])].filter(({ id }) => id !== added.id)
    this.listed = [added, ...others].slice(0, standing.wanted)
      .sort((a, b) => Number(standing.isHub(a.id)) - Number(standing.isHub(b.id)) || (a.id < b.id ? -1 : 1))
    const outwardFirst = (addresses: string[]): string[] => addresses.toSorted((a, b) => Number(isLoopbackAddress(multiaddr(a))) - Number(isLoopbackAddress(multiaddr(b))))
    const addresses = this.listed.flatMap(({ id, addresses }) => outwardFirst(addresses).slice(0, ADDRESSES_A_RELAY).map(at => joinCircuit(id, at)))
    if (addresses.join() === stack.circuitAddresses.join()) { return }
    stack.circuitAddresses.splice(0, Infinity, ...addresses)
    moved()
  }

  private after (ms: number): void {
    const { member, platform: { clock, random } } = this.parts
    this.timer?.cancel()
    if (!member.stopped.aborted) { this.timer = clock.after(ms * (0.75 + random.fraction() / 2), () => { this.queue() }) }
  }
}
