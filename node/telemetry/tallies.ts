import { Counts } from './counts.ts'
import { Tally } from './tally.ts'
import type { Beat } from './beat.ts'
import type { Peer } from './tally.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'

const MAX_TALLIES = 4096
/** How many capabilities get a label of their own in metrics. */
const MAX_LABELS = 100

/** No capability or agent can have this name. */
export const OTHER = '(other)'
/** Stands for the provider of a call that reached none. */
export const NOBODY: Peer = { id: '', name: '', tenant: '' }
const OTHERS: Peer = { id: OTHER, name: OTHER, tenant: OTHER }

/** The tallies of one side of an agent: the calls that it serves, or those that it makes. */
export class Tallies {
  private readonly byPeer = new Map<string, Map<string, Tally[]>>()
  private readonly byLabel = new Map<string, Counts>()
  private readonly held = new Set<Tally>()
  private readonly touched = new Set<Tally>()
  private last?: Tally = undefined
  private mayShrink = true

  constructor (private readonly parts: { clock: Clock, events: Events, beat: Beat }) {}

  get all (): Tally[] {
    return [...this.held]
  }

  /** Since the start, by capability. */
  get totals (): ReadonlyMap<string, Counts> {
    for (const tally of this.touched) { tally.fold() }
    return this.byLabel
  }

  /** Calls come in batches, so the last answer is usually the next. */
  of (peer: Peer, capability: string, rule?: string): Tally {
    const { last } = this
    if (last !== undefined && last.peer.id === peer.id && last.capability === capability && last.rule === rule) { return last }
    return (this.last = this.find(peer, capability, rule) ?? this.addWithinBound(peer, capability, rule))
  }

  /** The tallies that have counted since the last turn. */
  turn (): Tally[] {
    const touched = [...this.touched]
    this.touched.clear()
    this.mayShrink = true
    for (const tally of touched) { tally.fold() }
    return touched
  }

  private find (peer: Peer, capability: string, rule?: string): Tally | undefined {
    for (const tally of this.byPeer.get(peer.id)?.get(capability) ?? []) {
      if (tally.rule === rule) { return tally }
    }
    return undefined
  }

  /** Past the bound a call is still counted, but not by its peer. */
  private addWithinBound (peer: Peer, capability: string, rule?: string): Tally {
    if (this.held.size >= MAX_TALLIES && this.mayShrink) { this.shrink() }
    if (this.held.size < MAX_TALLIES) { return this.add(peer, capability, rule) }
    this.parts.events.refuse('tallies', peer.id)
    const label = this.label(peer, capability)
    return this.find(OTHERS, label) ?? this.add(OTHERS, label)
  }

  private add (peer: Peer, capability: string, rule?: string): Tally {
    const label = this.label(peer, capability)
    const totals = this.byLabel.get(label) ?? new Counts()
    const tally = new Tally({ id: peer.id, name: peer.name, tenant: peer.tenant }, capability, rule, totals, this.touch)
    const byCapability = this.byPeer.get(peer.id) ?? new Map<string, Tally[]>()
    this.byLabel.set(label, totals)
    this.byPeer.set(peer.id, byCapability.set(capability, [...byCapability.get(capability) ?? [], tally]))
    this.held.add(tally)
    return tally
  }

  /** A name that reached no provider may be any text, and takes no label. */
  private label (peer: Peer, capability: string): string {
    return this.byLabel.has(capability) || (peer !== NOBODY && this.byLabel.size < MAX_LABELS) ? capability : OTHER
  }

  /** Drops the quarter that was used longest ago, but none that has something left to tell. */
  private shrink (): void {
    this.mayShrink = false
    this.last = undefined
    for (const tally of this.all.filter(tally => !this.touched.has(tally)).sort((a, b) => a.lastUsed - b.lastUsed).slice(0, MAX_TALLIES / 4)) {
      const byCapability = this.byPeer.get(tally.peer.id)
      const others = byCapability?.get(tally.capability)?.filter(other => other !== tally) ?? []
      if (others.length > 0) { byCapability?.set(tally.capability, others) } else { byCapability?.delete(tally.capability) }
      if (byCapability?.size === 0) { this.byPeer.delete(tally.peer.id) }
      this.held.delete(tally)
      tally.isDropped = true
    }
  }

  private readonly touch = (tally: Tally): number => {
    this.touched.add(tally)
    this.parts.beat.arm()
    return this.parts.clock.monotonic()
  }
}
