import { MAX_ALERTS } from '../../protocols/alerts.ts'
import type { Alert, Concern } from '../../protocols/alerts.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'

const CLEARED_KEPT = 200
/** Over all sources, of which many may name one alert. */
const MAX_HELD = 20 * MAX_ALERTS

interface Source {
  concerns: Concern[]
  until: number
  /** False for what another hub found. */
  isOwn: boolean
}

/** An alert stands while any source holds it, so it is raised once and cleared once, however many see it. */
export class Board {
  private readonly sources = new Map<string, Source>()
  private readonly active: Map<string, Alert>
  private cleared: Alert[]
  private held = 0

  constructor (private readonly clock: Clock, private readonly events: Events, before: Alert[]) {
    this.active = new Map(before.filter(({ cleared }) => cleared === undefined).map(alert => [alert.id, alert]))
    this.cleared = before.filter(({ cleared }) => cleared !== undefined)
  }

  /** Those that stand, then those that have lately cleared, each newest first. */
  get alerts (): Alert[] {
    return [...[...this.active.values()].sort((a, b) => b.raised - a.raised), ...this.cleared]
  }

  get own (): Concern[] {
    return [...this.union(({ isOwn }) => isOwn).values()].filter(({ id }) => this.active.has(id))
  }

  /** Replaces what a source holds, for `ms`. */
  hold (name: string, concerns: Concern[], ms: number, isOwn = true): void {
    this.drop(name)
    if (concerns.length === 0) { return }
    if (this.held + concerns.length > MAX_HELD) {
      this.events.refuse('alerts')
      return
    }
    this.held += concerns.length
    this.sources.set(name, { concerns, until: this.clock.monotonic() + ms, isOwn })
  }

  /** What the source holds lapses within `ms`, unless it is said again. */
  doubt (name: string, ms: number): void {
    const source = this.sources.get(name)
    if (source !== undefined) { source.until = Math.min(source.until, this.clock.monotonic() + ms) }
  }

  /** Returns the alerts that this has raised or cleared. */
  settle (): Alert[] {
    const now = Math.floor(this.clock.now())
    for (const [name, { until }] of this.sources) { if (until < this.clock.monotonic()) { this.drop(name) } }
    const standing = this.union(() => true)
    const changed = [...this.active.values()].filter(({ id }) => !standing.has(id)).map((alert): Alert => ({ ...alert, cleared: now }))
    for (const { id } of changed) { this.active.delete(id) }
    this.cleared = [...changed, ...this.cleared].slice(0, CLEARED_KEPT)
    for (const concern of standing.values()) {
      const known = this.active.get(concern.id)
      if (known === undefined && this.active.size >= MAX_ALERTS) {
        this.events.refuse('alerts')
        continue
      }
      const alert = { ...concern, raised: known?.raised ?? now }
      this.active.set(alert.id, alert)
      if (known === undefined) { changed.push(alert) }
    }
    return changed
  }

  private union (counts: (source: Source) => boolean): Map<string, Concern> {
    return new Map([...this.sources.values()].filter(counts).flatMap(({ concerns }) => concerns.map(concern => [concern.id, concern])))
  }

  private drop (name: string): void {
    this.held -= this.sources.get(name)?.concerns.length ?? 0
    this.sources.delete(name)
  }
}
