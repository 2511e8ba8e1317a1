import { Lane } from './lane.ts'
import type { RedialParts } from './redial.ts'
import type { Priority } from '../channel/priority.ts'
import type { Events } from '../events.ts'

export interface LinkParts extends RedialParts {
  events: Events
  /** Lane numbers only grow within an epoch, so that a callee can tell a stale OPEN. */
  nextLane(): number
  retired(link: Link): void
}

/** What a caller has with one peer: a lane for each priority in use, and how the peer is doing. */
export class Link {
  /** Calls that wait for this peer. */
  load = 0
  /** The peer is silent, or its last wire broke or could not be made. */
  private inTrouble = false
  isLeaving = false
  /** The last round trip that a lane timed, in milliseconds. */
  rtt?: number
  private readonly lanes: Record<Priority, Lane | undefined> = { control: undefined, normal: undefined, bulk: undefined }

  constructor (private readonly parts: LinkParts, readonly peer: string) {}

  /** New calls go elsewhere, if they can, while this is false. */
  get isHealthy (): boolean {
    return !this.inTrouble && !this.isLeaving
  }

  get inContact (): boolean {
    return this.isHealthy && this.used().some(lane => lane.wire !== undefined)
  }

  lane (priority: Priority): Lane {
    return (this.lanes[priority] ??= new Lane(this.parts, this, priority))
  }

  /** Checks on a peer that calls are avoiding, so that it gets them again once it is well. */
  probe (): void {
    this.used()[0]?.lifeline.probe()
  }

  /** A hub says that the peer is silent. Unless it is talking to us, it must answer before it is believed again. */
  doubt (): void {
    if (this.load > 0) { return }
    // The peer may have forgotten these wires, and a call sent on one would have an unknown outcome.
    for (const lane of this.used()) { lane.wire?.abort() }
    this.troubled()
    this.probe()
  }

  /** A better connection to the peer has opened. */
  move (): void {
    for (const lane of this.used()) { lane.lifeline.move() }
  }

  heard (): void { this.inTrouble = false }
  troubled (): void { this.inTrouble = true }
  leaving (): void { this.isLeaving = true }
  opened (): void { this.isLeaving = false }
  /** What its last start said no longer holds. */
  returned (): void { this.isLeaving = false }

  retire (lane: Lane): void {
    this.lanes[lane.priority] = undefined
    void lane.lifeline.close()
    if (this.used().length === 0) { this.parts.retired(this) }
  }

  async close (): Promise<void> {
    await Promise.all(this.used().map(async lane => lane.lifeline.close()))
  }

  private used (): Lane[] {
    return Object.values(this.lanes).filter(lane => lane !== undefined)
  }
}
