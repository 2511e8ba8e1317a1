import { withQuery } from '../api.ts'
import { count, duration, figure, percent, plural } from '../format.ts'
import { useLive } from '../hooks.ts'
import { Card, Facts, Page, Tile } from '../parts/layout.tsx'
import { Caution, Empty, Loaded } from '../parts/states.tsx'
import { Chips, When } from '../parts/text.tsx'
import { linkTo } from '../place.ts'
import { FlowTable } from '../traffic/figures.tsx'
import { Histogram } from '../traffic/latency.tsx'
import { isFailing } from '../traffic/links.ts'
import { FIGURES, Presence, sideOf } from './agents.tsx'
import type { AgentReport } from '../../interface.ts'
import type { Traffic, TrafficSide } from '../../telemetry/interface.ts'
import type { Place } from '../place.ts'
import type { VNode } from 'preact'

function Latency ({ title, side: { latency, p50, p95, p99 }, buckets }: { title: string, side: TrafficSide, buckets: number[] }): VNode | null {
  if (p50 === undefined) { return null }
  return <Card title={title} aside={<small>p50 {duration(p50)} · p95 {duration(p95)} · p99 {duration(p99)}</small>}><Histogram latency={latency} buckets={buckets} /></Card>
}

/** Only an agent's callers know of the calls that never reached it, so the figures come from asking everybody. */
function Figures ({ agent, traffic: { agents, buckets } }: { agent: AgentReport, traffic: Traffic }): VNode {
  const own = agents.find(({ id }) => id === agent.id)
  const side = sideOf(agent, own)
  if (own === undefined || side === undefined) { return <Caution>It did not answer when the hub asked for its figures.</Caution> }
  return (
    <>
      <div class='tiles'>
        <Tile label='Calls a second' value={figure(side.rate)} note={`${count(side.calls)} ${side === own.served ? 'served' : 'made'} in the last minute`} />
        <Tile label='Latency, p95' value={duration(side.p95)} note={`median ${duration(side.p50)}`} />
        <Tile label='Errors' value={percent(side.errors / side.calls)} isBad={isFailing(side)} note={`${count(side.errors)} failed or refused`} />
        <Tile label='Lost' value={percent(side.lost / side.calls)} isBad={isFailing({ ...side, errors: side.lost })} note={`${count(side.lost)} got no answer`} />
        <Tile label='Load' value={`${count(own.running)} running`} note={`${count(own.queued)} queued, ${plural(own.open, 'call')} out`} />
      </div>
      <div class='halves'>
        <Latency title='Calls that it serves' side={own.served} buckets={buckets} />
        <Latency title='Calls that it makes' side={own.called} buckets={buckets} />
      </div>
    </>
  )
}

function Activity ({ agent }: { agent: AgentReport }): VNode {
  const [everybody, own] = [useLive<Traffic>(FIGURES), useLive<Traffic>(withQuery('traffic', { agent: agent.id }))]
  return (
    <>
      <Loaded live={everybody}>{traffic => <Figures agent={agent} traffic={traffic} />}</Loaded>
      <Card title='Flows'>
        <Loaded live={own}>{({ flows }) => <FlowTable flows={flows} empty={<Empty icon='overview' title='No calls in the last minute'>It has neither made nor served one.</Empty>} />}</Loaded>
      </Card>
    </>
  )
}

function About ({ agent }: { agent: AgentReport }): VNode {
  const { tenant, roles, since, addresses, capabilities, probe } = agent
  return (
    <Card>
      <Facts facts={{
        State: <><Presence agent={agent} /> <small><When time={since} /></small></>,
        Tenant: tenant,
        Roles: <Chips names={roles} />,
        Provides: <Chips names={capabilities} most={100} href={name => linkTo('capabilities', name, { tenant })} />,
        'Last probe': probe?.rtt === undefined || probe.missed > 0 ? undefined : duration(probe.rtt),
        Addresses: <Chips names={addresses} />
      }}
      />
      {probe !== undefined && probe.missed > 0 && <Caution>It has missed {plural(probe.missed, 'probe')} in a row: {probe.reason}</Caution>}
    </Card>
  )
}

export function Agent ({ item }: Place): VNode {
  const live = useLive<AgentReport[]>('agents')
  const agent = live.data?.find(({ id }) => id === item)
  const aside = agent?.state === 'online' && <>{['Traces', 'Tasks'].map(title => <a key={title} class='button' href={linkTo(title.toLowerCase(), undefined, { agent: item })}>{title}</a>)}</>
  return (
    <Page title={agent?.name ?? 'Agent'} within={{ title: 'Agents', href: linkTo('agents') }} lead={<span class='mono'>{item}</span>} aside={aside}>
      <Loaded live={live}>
        {() => agent === undefined
          ? <Card><Empty icon='agents' title='No such agent'>It was revoked, or left more than three days ago.</Empty></Card>
          : <><About agent={agent} />{agent.state === 'online' && <Activity agent={agent} />}</>}
      </Loaded>
    </Page>
  )
}
