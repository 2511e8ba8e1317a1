import { SPANS } from '../../protocols/trace.ts'
import { TRAFFIC } from '../../protocols/traffic.ts'
import { Counts } from './counts.ts'
import { NOBODY } from './tallies.ts'
import type { Tallies } from './tallies.ts'
import type { Tally } from './tally.ts'
import type { Telemetry } from './telemetry.ts'
import type { Figures, Side } from '../../protocols/traffic.ts'
import type { Member } from '../member/member.ts'
import type { Provider } from '../providing/provider.ts'

function figures (counts: Counts, rate: number): Figures {
  const { tries, errors, lost, ended, ms } = counts
  return { calls: tries, errors, lost, rate, meanMs: ended === 0 ? 0 : ms / ended }
}

/** Rules are not told apart here. */
function lastMinute (tallies: Tallies, most: number, { tracer, pathTo }: Telemetry): Side {
  const all = { counts: new Counts(), rate: 0 }
  const flows = new Map<string, typeof all & { tally: Tally }>()
  for (const tally of tallies.all) {
    const recent = tally.recent(tracer.now())
    if (recent === undefined) { continue }
    const key = `${tally.peer.id} ${tally.capability}`
    const flow = flows.get(key) ?? { tally, counts: new Counts(), rate: 0 }
    if (tally.peer.id !== NOBODY.id) { flows.set(key, flow) }
    for (const sum of [all, flow]) {
      sum.counts.add(recent.counts)
      sum.rate += recent.counts.tries / recent.seconds
    }
  }
  const busiest = [...flows.values()].sort((a, b) => b.rate - a.rate).slice(0, most)
  return {
    ...figures(all.counts, all.rate),
    latency: all.counts.buckets,
    flows: busiest.map(({ tally: { peer, capability }, counts, rate }) => ({ ...figures(counts, rate), peer, capability, path: pathTo(peer.id) })),
    omitted: flows.size - busiest.length
  }
}

/** Lets an operator, through a hub, read this agent's spans and traffic. */
export function serveReports ({ member, telemetry, provider }: { member: Member, telemetry: Telemetry, provider: Provider }): void {
  member.services.provideToHubs(SPANS, query => telemetry.tracer.find(query))
  member.services.provideToHubs(TRAFFIC, ({ flows }) => {
    const turnstiles = [...provider.provisions.values()].map(({ turnstile }) => turnstile)
    return {
      served: lastMinute(telemetry.served.tallies, flows, telemetry),
      called: lastMinute(telemetry.made.tallies, flows, telemetry),
      running: turnstiles.reduce((sum, { load, length }) => sum + load - length, 0),
      queued: turnstiles.reduce((sum, { length }) => sum + length, 0),
      open: member.caller.pending
    }
  })
}
