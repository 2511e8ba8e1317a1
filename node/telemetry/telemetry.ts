import { LEAVE_SPANS, MAX_LEFT } from '../../protocols/trace.ts'
import { Beat } from './beat.ts'
import { CallsMade } from './calls-made.ts'
import { CallsServed } from './calls-served.ts'
import { OTHER, Tallies } from './tallies.ts'
import { Tracer } from './tracer.ts'
import type { Events } from '../../protocols/events.ts'
import type { SpanRecord } from '../../protocols/trace.ts'
import type { Member } from '../member/member.ts'
import type { Platform } from '../platform/platform.ts'

const LEAVE_PATIENCE = 250

export interface TelemetryParts {
  name: string
  platform: Platform
  events: Events
  member: Member
}

/** What an agent always keeps of its work: tallies and spans. It sends none of it unless a hub asks. */
export class Telemetry {
  readonly tracer: Tracer
  readonly made: CallsMade
  readonly served: CallsServed
  private readonly beat: Beat
  /** Finding a peer's connection costs several calls' time, so the answer stands until the next beat. */
  private readonly paths = new Map<string, SpanRecord['path']>()

  constructor (private readonly parts: TelemetryParts) {
    const { name, events, platform: { clock, random } } = parts
    const beat = this.beat = new Beat(clock, () => { this.turn() })
    this.tracer = new Tracer({ name, clock, random, events, beat })
    this.made = new CallsMade(new Tallies({ clock, events, beat }), this.tracer, this.pathTo)
    this.served = new CallsServed(new Tallies({ clock, events, beat }), this.tracer, this.pathTo)
  }

  readonly pathTo = (peer: string): SpanRecord['path'] => {
    const { member } = this.parts
    if (peer !== OTHER && !this.paths.has(peer)) {
      const connection = peer === member.id ? { direct: true } : member.paths.best(peer)
      this.paths.set(peer, connection && (connection.direct ? 'direct' : 'relay'))
      this.beat.arm()
    }
    return this.paths.get(peer)
  }

  /** A command or a job is gone by the time that anyone asks for its trace, so a stopping agent leaves its last spans with a hub. */
  async leave (hub: string | undefined): Promise<void> {
    const spans = this.tracer.latest(MAX_LEFT)
    if (hub !== undefined && spans.length > 0) { await this.parts.member.services.request(hub, LEAVE_SPANS, spans, { timeout: LEAVE_PATIENCE }).catch(() => {}) }
  }

  /** Tells of the last calls too. */
  stop (): void {
    this.beat.stop()
    this.turn()
  }

  /** Tells now what would be told within a second. */
  turn (): void {
    this.paths.clear()
    this.tracer.sampler.turn()
    this.made.tallies.turn()
    const tallies = this.served.tallies.turn().map(tally => ({ caller: tally.peer, capability: tally.capability, rule: tally.rule, outcomes: tally.tell() }))
    if (tallies.length > 0) { this.parts.events.emit('served', { tallies }) }
  }
}
