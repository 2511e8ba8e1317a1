import { plain } from '../../../protocols/plain.ts'
import { withQuery } from '../api.ts'
import { NONE, count, duration, fits } from '../format.ts'
import { useLive } from '../hooks.ts'
import { Search, TenantSelect } from '../parts/controls.tsx'
import { Card, Facts, Page } from '../parts/layout.tsx'
import { SchemaView } from '../parts/schema.tsx'
import { Empty, Loaded } from '../parts/states.tsx'
import { Table } from '../parts/table.tsx'
import { Chips, Replica } from '../parts/text.tsx'
import { linkTo } from '../place.ts'
import type { CapabilityReport } from '../../interface.ts'
import type { Place } from '../place.ts'
import type { VNode } from 'preact'

export function Capabilities ({ query }: Place): VNode {
  const live = useLive<CapabilityReport[]>('capabilities')
  return (
    <Page title='Capabilities' lead='What the agents that are online can do.' aside={<><Search label='Find a capability' name='q' query={query} /><TenantSelect among={live.data ?? []} query={query} /></>}>
      <Card>
        <Loaded live={live}>
          {all => (
            <Table
              label='Capabilities'
              rows={all.filter(({ name, tenant, description }) => tenant === (query.tenant ?? tenant) && fits(query.q, name, description))}
              keyOf={({ name, tenant }) => `${tenant}/${name}`}
              empty={all.length === 0
                ? <Empty icon='capabilities' title='Nothing is provided yet'>A capability shows here as soon as an agent calls <code>provide</code>.</Empty>
                : <Empty icon='search' title='No capability fits'>Try fewer words, or another tenant.</Empty>}
              columns={[
                { title: 'Name', order: ({ name }) => name, cell: ({ name, tenant }) => <a class='name' href={linkTo('capabilities', name, { tenant })}>{name}</a> },
                { title: 'Tenant', order: ({ tenant }) => tenant, cell: ({ tenant }) => tenant },
                { title: 'Description', kind: 'wide', cell: ({ description }) => <span class='clamped muted'>{description ?? NONE}</span> },
                { title: 'Providers', kind: 'number', order: ({ providers }) => providers.length, cell: ({ providers }) => count(providers.length) }
              ]}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  )
}

export function Capability ({ item = '', query }: Place): VNode {
  const live = useLive<CapabilityReport>(withQuery(`capabilities/${encodeURIComponent(item)}`, { tenant: query.tenant }))
  const tenant = live.data?.tenant
  const aside = <><a class='button' href={linkTo('traces', undefined, { capability: item })}>Traces</a><a class='button primary' href={linkTo('ask', undefined, { text: item, tenant })}>Try it</a></>
  return (
    <Page title={item} within={{ title: 'Capabilities', href: linkTo('capabilities') }} lead={live.data?.description} aside={aside}>
      <Loaded live={live}>
        {({ examples = [], idempotent = false, timeout, concurrency, reliability = 'durable', input, output, providers }) => (
          <>
            <Card>
              <Facts facts={{
                Tenant: tenant,
                Idempotent: idempotent ? 'yes' : 'no',
                Timeout: timeout === undefined ? undefined : duration(timeout),
                Concurrency: concurrency,
                Tasks: reliability,
                Examples: examples.length === 0 ? undefined : <Chips names={examples} most={20} href={text => linkTo('ask', undefined, { text, tenant })} />
              }}
              />
            </Card>
            <div class='halves'>
              <Card title='Input'><SchemaView label='Input' schema={input} /></Card>
              <Card title='Output'><SchemaView label='Output' schema={output} /></Card>
            </div>
            <Card title='Providers'>
              <Table
                label='Providers'
                rows={providers}
                keyOf={({ id }) => id}
                columns={[
                  { title: 'Agent', order: ({ name }) => name, cell: agent => <Replica agent={agent} /> },
                  { title: 'Version', order: ({ version }) => version, cell: ({ version }) => version ?? NONE },
                  { title: 'Attributes', kind: 'wide', cell: ({ attributes }) => <Chips names={Object.entries(attributes).map(([key, value]) => plain(`${key}=${JSON.stringify(value)}`))} most={12} /> }
                ]}
              />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  )
}
