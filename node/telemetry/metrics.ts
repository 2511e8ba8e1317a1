import { SECOND } from '../../protocols/limits.ts'
import { LATENCY_BOUNDS } from '../../protocols/traffic.ts'
import { by, counter, gauge, histogram } from './exposition.ts'
import { OTHER } from './tallies.ts'
import type { Metric } from './exposition.ts'
import type { Tallies } from './tallies.ts'
import type { Telemetry } from './telemetry.ts'
import type { Events } from '../../protocols/events.ts'
import type { Member } from '../member/member.ts'
import type { Provider } from '../providing/provider.ts'
import type { Router } from '../routing/router.ts'

const SECONDS = LATENCY_BOUNDS.map(ms => ms / SECOND)

/** What hubs, relays and agents all have. */
export function memberMetrics (member: Member, events: Events): Metric[] {
  const paths = { direct: 0, relay: 0 }
  for (const [{ direct }] of member.gate.members()) { paths[direct ? 'direct' : 'relay']++ }
  const { user, system } = process.cpuUsage()
  return [
    gauge('reach_connections', 'Connections to other members.', by('path', paths)),
    counter('reach_refusals_total', 'What each bound or check has turned away.', by('bound', events.refusals)),
    gauge('process_resident_memory_bytes', 'The resident memory of the whole process.', process.memoryUsage.rss()),
    counter('process_cpu_seconds_total', 'The CPU time of the whole process.', (user + system) / 1e6)
  ]
}

function side (noun: 'call' | 'run', what: string, tallies: Tallies): Metric[] {
  const totals = [...tallies.totals]
  return [
    counter(`reach_${noun}s_total`, `${what}, by outcome: ok, or an error's code.`, totals.flatMap(([capability, { outcomes }]) => by('outcome', outcomes, { capability }))),
    histogram(`reach_${noun}_duration_seconds`, `${what}, by how long they took.`, SECONDS, totals.map(([capability, { buckets, ms }]) => [{ capability }, { buckets, sum: ms / SECOND }]))
  ]
}

export function callMetrics ({ made, served }: Telemetry, { member, provider, router }: { member: Member, provider: Provider, router: Router }): Metric[] {
  const [running, queued, { totals }] = [new Map<string, number>(), new Map<string, number>(), served.tallies]
  for (const [name, { turnstile: { load, length } }] of provider.provisions) {
    const label = totals.has(name) ? name : OTHER
    running.set(label, (running.get(label) ?? 0) + load - length)
    queued.set(label, (queued.get(label) ?? 0) + length)
  }
  return [
    ...side('call', 'The calls that this agent made', made.tallies),
    counter('reach_call_retries_total', 'Tries that failed and were followed by another.', [...made.tallies.totals].flatMap(([capability, { retried }]) => by('code', retried, { capability }))),
    gauge('reach_calls_open', 'This agent\'s calls that have not settled.', member.caller.pending),
    ...side('run', 'The calls and task attempts that came to this agent', served.tallies),
    gauge('reach_runs_running', 'Handlers that are running.', by('capability', Object.fromEntries(running))),
    gauge('reach_runs_queued', 'Calls that wait for a handler.', by('capability', Object.fromEntries(queued))),
    counter('reach_routes_total', 'Calls whose provider was in the cache (hit), had to be looked up (lookup), or was not found (miss).', by('result', made.routes)),
    gauge('reach_breakers_open', 'Providers that this agent has stopped calling.', router.inspect().flatMap(({ providers }) => providers).filter(({ breaker }) => breaker !== 'closed').length)
  ]
}
