import { NONE, figure, fits } from '../format.ts'
import { SELDOM, useLive } from '../hooks.ts'
import { Search } from '../parts/controls.tsx'
import { Card, Page } from '../parts/layout.tsx'
import { Empty, Loaded } from '../parts/states.tsx'
import { Table } from '../parts/table.tsx'
import { Badge, Chips } from '../parts/text.tsx'
import type { Some } from '../../../protocols/policy.ts'
import type { Policy as InForce, PolicyQuota, PolicyRule, TenantPolicy } from '../../policy/interface.ts'
import type { Place } from '../place.ts'
import type { VNode } from 'preact'

const MOST_TENANTS = 20

/** Each list that is there, after its label. */
function Lists ({ lists, otherwise }: { lists: Record<string, Some | undefined>, otherwise: string }): VNode {
  const given = Object.entries(lists).flatMap(([label, some]) => some === undefined ? [] : <div key={label}><small>{label}</small> <Chips names={[some].flat()} most={30} /></div>)
  return given.length === 0 ? <span class='muted'>{otherwise}</span> : <>{given}</>
}

function Who ({ caller, role, callerTenant }: PolicyRule | PolicyQuota): VNode {
  return <Lists lists={{ name: caller, role, tenant: callerTenant }} otherwise='anybody' />
}

function Section ({ section: { tenant, rules, quotas = [] }, q }: { section: TenantPolicy, q?: string }): VNode {
  const found = <Entry extends PolicyRule | PolicyQuota>(entries: Entry[]): Entry[] => entries.filter(entry => fits(q, tenant, JSON.stringify(entry)))
  return (
    <Card title={`Tenant ${tenant}`} aside={<small>{rules === undefined ? 'It has no rules, so all is allowed.' : 'What no rule allows is denied.'}</small>}>
      <Table
        label='Rules'
        rows={found(rules ?? [])}
        empty={<></>}
        columns={[
          { title: 'Rule', cell: ({ name }) => <span class='name'>{name ?? NONE}</span> },
          { title: 'Action', cell: ({ action }) => <Badge tone={action === 'allow' ? 'good' : 'bad'}>{action}</Badge> },
          { title: 'Who', cell: rule => <Who {...rule} /> },
          { title: 'What', cell: ({ capabilities, provide, publish, subscribe }) => <Lists lists={{ call: capabilities, provide, publish, subscribe }} otherwise={NONE} /> },
          { title: 'When', kind: 'wide', cell: ({ condition }) => condition === undefined ? <span class='muted'>always</span> : <code>{condition}</code> }
        ]}
      />
      <Table
        label='Quotas'
        rows={found(quotas)}
        empty={<></>}
        columns={[
          { title: 'Quota', cell: ({ name }) => <span class='name'>{name ?? NONE}</span> },
          { title: 'Rate', cell: ({ rate, per = '1s' }) => `${figure(rate)} in ${per}` },
          { title: 'Who', cell: quota => <Who {...quota} /> },
          { title: 'What', kind: 'wide', cell: ({ capabilities }) => <Lists lists={{ call: capabilities }} otherwise='every call' /> },
          { title: 'Burst', kind: 'number', cell: ({ burst }) => burst ?? NONE },
          { title: 'Queue', kind: 'number', cell: ({ queue }) => queue ?? NONE }
        ]}
      />
    </Card>
  )
}

export function Policy ({ query }: Place): VNode {
  const live = useLive<InForce>('policy', SELDOM)
  return (
    <Page title='Policy' lead={<>The rules in force. <code>reach policy apply FILE</code> replaces them.</>} aside={<Search label='Find a rule or tenant' name='q' query={query} />}>
      <Loaded live={live}>
        {({ policies }) => {
          if (policies.length === 0) { return <Card><Empty icon='policy' title='No policy is set'>Any member may call any other of its own tenant, and tenants are closed to each other.</Empty></Card> }
          const found = policies.filter(section => fits(query.q, JSON.stringify(section)))
          if (found.length === 0) { return <Card><Empty icon='search' title='No rule fits'>Search by tenant, caller, role, capability or topic.</Empty></Card> }
          return (
            <>
              {found.slice(0, MOST_TENANTS).map(section => <Section key={section.tenant} section={section} q={query.q} />)}
              {found.length > MOST_TENANTS && <p class='muted'>Search to see the {found.length - MOST_TENANTS} other tenants.</p>}
            </>
          )
        }}
      </Loaded>
    </Page>
  )
}
