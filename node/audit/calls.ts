import { LEAVE_AUDIT, MAX_LEFT_LINES } from '../../protocols/audit.ts'
import { Beat } from '../telemetry/beat.ts'
import { OTHER } from '../telemetry/tallies.ts'
import { AuditLog } from './audit-log.ts'
import type { AuditLogParts, NewLine } from './audit-log.ts'
import type { EventMap } from '../../protocols/events.ts'
import type { Telemetry } from '../telemetry/telemetry.ts'

/** Of different ones in a second. The rest are counted together. */
const MAX_DENIALS = 1024
const MAX_TARGET = 256
const LEAVE_PATIENCE = 500

/** Writes who called what on this agent. Lines are written a second after traffic, so a call does no work for them and an idle agent has no timer. */
export class CallAudit {
  private readonly log: AuditLog
  private readonly denials = new Map<string, NewLine & { count: number }>()
  private readonly beat: Beat
  /** When the first line since the start was written. */
  private since?: number

  constructor (private readonly parts: AuditLogParts & { telemetry: Telemetry }) {
    const { events, platform } = parts
    this.log = new AuditLog({ ...parts, beforeSearch: () => { this.flush() } })
    this.beat = new Beat(platform.clock, () => { this.writeDenials() })
    if (parts.options === null) { return }
    events.on('served', ({ tallies }) => {
      this.write(tallies.flatMap(({ caller, capability, rule, outcomes }) => Object.entries(outcomes).map(([outcome, count]) => ({ kind: 'call', caller, capability, rule, outcome, count }))))
    })
    events.on('denied', denial => { if (!denial.isRun) { this.count(denial) } })
  }

  /** Nobody can ask an agent that has stopped, and its log may be in memory, so it leaves its last lines with a hub. */
  async leave (hub: string | undefined): Promise<void> {
    this.flush()
    if (hub === undefined || this.since === undefined) { return }
    await this.log.search({ since: this.since, limit: MAX_LEFT_LINES })
      .then(async lines => this.parts.member.services.request(hub, LEAVE_AUDIT, lines, { timeout: LEAVE_PATIENCE }))
      .catch(() => { this.parts.events.refuse('audit log') })
  }

  stop (): void {
    this.beat.stop()
    this.writeDenials()
  }

  /** A refused task, topic or `provide`, or a call that this agent knew better than to send. None of them is in a tally. */
  private count ({ member: caller, grant, target, rule }: EventMap['denied']): void {
    const line: NewLine = { kind: 'call', action: grant === 'capabilities' ? undefined : grant, caller, capability: target.slice(0, MAX_TARGET), rule, outcome: 'DENIED' }
    const own = JSON.stringify(line)
    const key = this.denials.size < MAX_DENIALS || this.denials.has(own) ? own : OTHER
    const known = this.denials.get(key) ?? { ...key === OTHER ? { kind: 'call', capability: OTHER, outcome: 'DENIED' } : line, count: 0 }
    known.count++
    this.denials.set(key, known)
    this.beat.arm()
  }

  private flush (): void {
    this.parts.telemetry.turn()
    this.writeDenials()
  }

  private writeDenials (): void {
    this.write([...this.denials.values()])
    this.denials.clear()
  }

  private write (lines: NewLine[]): void {
    if (lines.length === 0) { return }
    this.since ??= Math.floor(this.parts.platform.clock.now())
    this.log.write(lines)
  }
}
