import { NONE, count, duration, figure, fits } from '../format.ts'
import { useLive } from '../hooks.ts'
import { Search, Select, TenantSelect } from '../parts/controls.tsx'
import { Card, Page } from '../parts/layout.tsx'
import { Empty, Loaded, Problem, Silent } from '../parts/states.tsx'
import { Table } from '../parts/table.tsx'
import { Badge, Chips, Replica } from '../parts/text.tsx'
import { linkTo } from '../place.ts'
import { faultColumns } from '../traffic/figures.tsx'
import { Spark } from '../traffic/latency.tsx'
import type { AgentReport } from '../../interface.ts'
import type { AgentTraffic, Traffic, TrafficSide } from '../../telemetry/interface.ts'
import type { Column } from '../parts/table.tsx'
import type { Place } from '../place.ts'
import type { VNode } from 'preact'

/** Every agent's figures, and as few flows as the hub allows. */
export const FIGURES = 'traffic?limit=1'

interface Row extends AgentReport {
  traffic?: AgentTraffic
  side?: TrafficSide
}

const TONES = { online: 'good', suspect: 'warn', offline: 'idle' } as const

const isUnwell = ({ state, probe }: AgentReport): boolean => state === 'online' && (probe?.missed ?? 0) > 0

/** Of a thousand agents, the few in trouble must be on the first page. */
const rankOf = (agent: AgentReport): number => isUnwell(agent) ? 0 : { suspect: 0, online: 1, offline: 2 }[agent.state]

export function Presence ({ agent }: { agent: AgentReport }): VNode {
  return isUnwell(agent) ? <Badge tone='bad'>failing probes</Badge> : <Badge tone={TONES[agent.state]}>{agent.state}</Badge>
}

/** An agent that provides nothing is judged by the calls that it makes. */
export const sideOf = ({ capabilities }: AgentReport, traffic?: AgentTraffic): TrafficSide | undefined => capabilities.length > 0 ? traffic?.served : traffic?.called

const loadOf = ({ traffic, capabilities }: Row): number | undefined => capabilities.length > 0 ? traffic && traffic.running + traffic.queued : traffic?.open

function columnsOf (buckets: number[], hasTenants: boolean): Array<Column<Row>> {
  const quantile = (title: 'p50' | 'p99'): Column<Row> => ({ title, kind: 'number', order: ({ side }) => side?.[title], cell: ({ side }) => duration(side?.[title]) })
  const tenant: Column<Row> = { title: 'Tenant', order: ({ tenant }) => tenant, cell: ({ tenant }) => tenant }
  return [
    { title: 'Name', order: ({ name }) => name, cell: agent => <Replica agent={agent} /> },
    ...hasTenants ? [tenant] : [],
    { title: 'State', order: agent => isUnwell(agent) ? 'failing' : agent.state, cell: agent => <Presence agent={agent} /> },
    { title: 'Provides', kind: 'wide', cell: ({ capabilities, tenant }) => <Chips names={capabilities} most={2} href={name => linkTo('capabilities', name, { tenant })} /> },
    { title: 'Calls/s', kind: 'number', order: ({ side }) => side?.rate, cell: ({ side }) => side === undefined ? NONE : figure(side.rate) },
    { title: 'Latency', cell: ({ side }) => side !== undefined && side.calls > 0 && <Spark latency={side.latency} buckets={buckets} /> },
    quantile('p50'),
    quantile('p99'),
    ...faultColumns<Row>(({ side }) => side),
    { title: 'Load', kind: 'number', order: loadOf, cell: row => row.traffic === undefined ? NONE : count(loadOf(row) ?? 0) }
  ]
}

export function Agents ({ query }: Place): VNode {
  const live = useLive<AgentReport[]>('agents')
  const { data: traffic, error } = useLive<Traffic>(FIGURES)
  const byId = new Map(traffic?.agents.map(agent => [agent.id, agent]))
  const rowsOf = (agents: AgentReport[]): Row[] => agents
    .filter(({ id, name, tenant, state, roles, capabilities }) => tenant === (query.tenant ?? tenant) && state === (query.state ?? state) && fits(query.q, name, id, ...roles, ...capabilities))
    .map(agent => ({ ...agent, traffic: byId.get(agent.id), side: sideOf(agent, byId.get(agent.id)) }))
    .sort((a, b) => rankOf(a) - rankOf(b))
  const filters = (
    <>
      <Search label='Find an agent' name='q' query={query} />
      <TenantSelect among={live.data ?? []} query={query} />
      <Select label='State' name='state' query={query} choices={{ '': 'Any state', online: 'Online', suspect: 'Suspect', offline: 'Offline' }} />
    </>
  )
  return (
    <Page title='Agents' lead='The last minute of the calls that each serves, or makes if it provides nothing.' aside={filters}>
      {error?.status !== 0 && <Problem error={error} />}
      <Silent agents={traffic?.silent ?? []} />
      <Card>
        <Loaded live={live}>
          {all => (
            <Table
              label='Agents'
              rows={rowsOf(all)}
              keyOf={({ id }) => id}
              columns={columnsOf(traffic?.buckets ?? [], all.some(({ tenant }) => tenant !== all[0].tenant))}
              empty={all.length === 0
                ? <Empty icon='agents' title='No agent has joined yet'>Start one beside the hub, or give it <a href={linkTo('invites')}>an invite</a>.</Empty>
                : <Empty icon='search' title='No agent fits'>Search by name, peer id, role or capability.</Empty>}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  )
}
