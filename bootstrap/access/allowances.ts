import { BoundedMap } from '../../node/bounded-map.ts'
import { DAY } from '../../protocols/limits.ts'
import type { AuditLine } from '../../protocols/audit.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'

const MAX_MEMBERS = 65_536

/** How much of its audit log each member may still leave with this hub today, so that none pushes out what the others left. */
export class Allowances {
  private readonly spent = new BoundedMap<string, { bytes: number, since: number }>(MAX_MEMBERS)

  constructor (private readonly daily: number, private readonly clock: Clock, private readonly events: Events) {}

  /** The newest lines that fit. */
  spend<Line extends AuditLine> (member: string, lines: Line[]): Line[] {
    const [known, now] = [this.spent.get(member), this.clock.monotonic()]
    const spent = known !== undefined && now - known.since < DAY ? known : { bytes: 0, since: now }
    this.spent.set(member, spent)
    const over = lines.findLastIndex(line => (spent.bytes += Buffer.byteLength(JSON.stringify(line))) > this.daily)
    if (over >= 0) { this.events.refuse('audit lines left', member) }
    return lines.slice(over + 1)
  }
}
