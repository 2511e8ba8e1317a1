import { duration, figure, percent } from '../format.ts'
import { linkTo } from '../place.ts'
import type { AgentRef, Flow, Traffic, TrafficFigures } from '../../telemetry/interface.ts'

/** From this share of errors on, a link or an agent is drawn as failing. */
const FAILING = 0.02

/** The replicas of one agent. */
export interface Party {
  key: string
  name: string
  tenant: string
  ids: Set<string>
  /** Those of `ids` that are still online. */
  online: Set<string>
  served: TrafficFigures
  called: TrafficFigures
}

/** All calls from one party to another. */
export interface Link extends TrafficFigures {
  key: string
  from: Party
  to: Party
  /** Whether any of them go through a relay. */
  isRelayed: boolean
  /** The flow that most needs a look: the one with the most errors, or else the slowest. */
  worst: Flow
}

const nothing = (): TrafficFigures => ({ calls: 0, errors: 0, lost: 0, rate: 0, meanMs: 0 })

function add (sum: TrafficFigures, more: TrafficFigures): TrafficFigures {
  sum.meanMs = (sum.meanMs * sum.calls + more.meanMs * more.calls) / Math.max(1, sum.calls + more.calls)
  for (const name of ['calls', 'errors', 'lost', 'rate'] as const) { sum[name] += more[name] }
  return sum
}

export const total = (all: TrafficFigures[]): TrafficFigures => all.reduce(add, nothing())

/** All calls in the network. Those to a provider that has stopped or hangs are known only from its callers. */
export function allServed ({ agents, flows }: Pick<Traffic, 'agents' | 'flows'>): TrafficFigures {
  const answered = new Set(agents.map(({ id }) => id))
  const told = total(agents.map(({ served }) => served))
  return { ...total([told, ...flows.filter(({ to }) => !answered.has(to.id))]), meanMs: told.meanMs }
}

export const isFailing = ({ calls, errors }: TrafficFigures): boolean => errors > 0 && errors >= FAILING * calls

/** The links of the flows that are `wanted`. A party's figures are of all its flows. */
export function linksOf ({ flows, agents, silent }: Pick<Traffic, 'flows' | 'agents' | 'silent'>, wanted: (flow: Flow) => boolean): Link[] {
  const online = new Set([...agents, ...silent].map(({ id }) => id))
  const [parties, links] = [new Map<string, Party>(), new Map<string, Link>()]
  const partyOf = ({ id, name, tenant }: AgentRef): Party => {
    const key = `${tenant}/${name}`
    const party = parties.get(key) ?? { key, name, tenant, ids: new Set<string>(), online: new Set<string>(), served: nothing(), called: nothing() }
    parties.set(key, party)
    party.ids.add(id)
    if (online.has(id)) { party.online.add(id) }
    return party
  }
  for (const flow of flows) {
    const [from, to] = [partyOf(flow.from), partyOf(flow.to)]
    add(from.called, flow)
    add(to.served, flow)
    if (!wanted(flow)) { continue }
    const key = `${from.key} ${to.key}`
    const link = links.get(key) ?? { key, from, to, isRelayed: false, worst: flow, ...nothing() }
    links.set(key, link)
    link.isRelayed ||= flow.path === 'relay'
    if (flow.errors === link.worst.errors ? flow.meanMs > link.worst.meanMs : flow.errors > link.worst.errors) { link.worst = flow }
    add(link, flow)
  }
  return [...links.values()]
}

/** As many links as `fits` takes, the failing and the busy first. Those that were `shown` keep their place against a near rival, so that the picture holds still. */
export function foremost (links: Link[], shown: Set<string>, fits: (chosen: Link[]) => boolean): Link[] {
  const weight = (link: Link): number => link.rate * (isFailing(link) ? 10 : 1) * (shown.has(link.key) ? 2 : 1)
  const chosen: Link[] = []
  for (const link of links.toSorted((a, b) => weight(b) - weight(a))) {
    chosen.push(link)
    if (!fits(chosen)) { chosen.pop() }
  }
  return chosen
}

export const partiesOf = (ends: Party[]): Party[] => [...new Set(ends)].sort((a, b) => a.key < b.key ? -1 : 1)

export const classOf = (link: Link): string => `${link.isRelayed ? 'relayed' : 'direct'}${isFailing(link) ? ' failing' : ''}`

export function wordsFor ({ from, to, rate, meanMs, errors, calls, isRelayed }: Link): string {
  return `${from.name} calls ${to.name}, ${isRelayed ? 'relayed' : 'direct'}: ${figure(rate)} a second, ${duration(meanMs)} on average, ${percent(errors / calls)} errors`
}

/** A failure may be known to either end alone: a lost call to its caller, and a task's attempt to its provider. */
export function tracesOf (link: Link): string {
  const { capability } = link.worst
  return linkTo('traces', undefined, isFailing(link) ? { capability, show: 'failed' } : { agent: link.from.name, capability, show: 'slowest' })
}

export function pageOf ({ ids, name }: Party): string {
  return ids.size === 1 ? linkTo('agents', [...ids][0]) : linkTo('agents', undefined, { q: name })
}
