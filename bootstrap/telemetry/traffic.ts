import { z } from 'zod'
import { checkSettings, settings } from '../../node/options.ts'
import { LATENCY_BOUNDS, MAX_FLOWS, TRAFFIC } from '../../protocols/traffic.ts'
import { byAgent } from '../reports.ts'
import type { AgentTraffic, Flow, Traffic, TrafficQuery, TrafficSide } from './interface.ts'
import type { Side } from '../../protocols/traffic.ts'
import type { Canvass } from '../canvass.ts'

const trafficQuery = settings({ tenant: z.string().optional(), agent: z.string().optional(), limit: z.int().min(1).max(10_000).default(2000) })

/** Each agent reports its share of this many flows, so that the answers of a large network stay small. */
const ALL_FLOWS = 64_000
const LEAST_FLOWS = 8

/** As Prometheus estimates it: evenly spread within its bucket. */
function quantile (latency: number[], share: number): number | undefined {
  let left = share * latency.reduce((sum, count) => sum + count, 0)
  for (const [bucket, count] of latency.entries()) {
    const from = LATENCY_BOUNDS[bucket - 1] ?? 0
    if (count > 0 && left <= count) { return from + ((LATENCY_BOUNDS[bucket] ?? from) - from) * left / count }
    left -= count
  }
  return undefined
}

function sideOf ({ flows, omitted, ...figures }: Side): TrafficSide {
  return { ...figures, p50: quantile(figures.latency, 0.5), p95: quantile(figures.latency, 0.95), p99: quantile(figures.latency, 0.99) }
}

/** The busiest flows, of which both ends may tell. */
class Flows {
  isPartial = false
  private kept = new Map<string, Flow>()

  constructor (private readonly limit: number) {}

  get busiest (): Flow[] {
    this.trim()
    return [...this.kept.values()]
  }

  /** Only the caller knows of calls that never arrived, and only the provider of tasks, so the fuller account stands. On a tie it is the caller's, whose times include the network. */
  add (flow: Flow, isCallers: boolean): void {
    const key = `${flow.from.id} ${flow.to.id} ${flow.capability}`
    const known = this.kept.get(key)
    if (known === undefined || flow.calls > known.calls || (flow.calls === known.calls && isCallers)) { this.kept.set(key, flow) }
    if (this.kept.size > 2 * this.limit) { this.trim() }
  }

  private trim (): void {
    this.isPartial ||= this.kept.size > this.limit
    this.kept = new Map([...this.kept].sort(([, a], [, b]) => b.rate - a.rate).slice(0, this.limit))
  }
}

export async function gatherTraffic (canvass: Canvass, given: TrafficQuery): Promise<Traffic> {
  const { limit, ...whom } = checkSettings(trafficQuery, given, 'traffic')
  const entries = canvass.named(whom)
  const [flows, agents, lost] = [new Flows(limit), [] as AgentTraffic[], new Map(entries.map(({ card }) => [card.id, 0]))]
  const share = Math.min(MAX_FLOWS, Math.max(LEAST_FLOWS, Math.floor(ALL_FLOWS / entries.length)))
  const silent = await canvass.askAll(entries, TRAFFIC, { flows: share }, ({ served, called, ...load }, agent) => {
    agents.push({ ...agent, served: sideOf(served), called: sideOf(called), ...load })
    flows.isPartial ||= served.omitted + called.omitted > 0
    for (const { peer, ...flow } of served.flows) { flows.add({ from: peer, to: agent, ...flow }, false) }
    for (const { peer, ...flow } of called.flows) {
      flows.add({ from: agent, to: peer, ...flow }, true)
      if (lost.has(peer.id)) { lost.set(peer.id, (lost.get(peer.id) ?? 0) + flow.lost) }
    }
  })
  for (const { id, served } of agents) {
    const unseen = Math.max(0, (lost.get(id) ?? 0) - served.lost)
    for (const figure of ['calls', 'errors', 'lost'] as const) { served[figure] += unseen }
  }
  return { buckets: [...LATENCY_BOUNDS], flows: flows.busiest, agents: agents.sort(byAgent), isPartial: flows.isPartial, silent }
}
