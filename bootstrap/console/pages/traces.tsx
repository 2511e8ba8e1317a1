import { withQuery } from '../api.ts'
import { duration } from '../format.ts'
import { useLive } from '../hooks.ts'
import { Field, FilterField, Form, Tabs } from '../parts/controls.tsx'
import { Card, Page } from '../parts/layout.tsx'
import { Empty, Loaded, Silent } from '../parts/states.tsx'
import { Table } from '../parts/table.tsx'
import { AgentLink, Meter, When } from '../parts/text.tsx'
import { linkTo, refine } from '../place.ts'
import { Outcome, toneOf } from './trace.tsx'
import type { TraceList } from '../../telemetry/interface.ts'
import type { Query } from '../api.ts'
import type { Place } from '../place.ts'
import type { VNode } from 'preact'

function Found ({ list: { traces, silent } }: { list: TraceList }): VNode {
  const longest = Math.max(...traces.map(({ ms }) => ms))
  return (
    <>
      <Silent agents={silent} />
      <Table
        label='Traces'
        isFolding
        rows={traces}
        keyOf={({ traceId }) => traceId}
        empty={<Empty icon='traces' title='No traces found'>Each agent keeps its recent spans, and favours those that failed or were slow. Names must match exactly.</Empty>}
        columns={[
          { title: 'Trace', order: ({ name }) => name, cell: ({ traceId, name }) => <><a class='name' href={linkTo('traces', traceId)}>{name}</a> <small class='mono'>{traceId.slice(0, 8)}</small></> },
          { title: 'Agent', order: ({ agent }) => agent.name, cell: ({ agent, kind }) => <><AgentLink agent={agent} /> <small>{kind}</small></> },
          { title: 'Outcome', order: ({ error }) => error?.code, cell: span => <Outcome span={span} /> },
          { title: 'Beside the longest', kind: 'wide', cell: span => <Meter share={span.ms / longest} tone={toneOf(span)} /> },
          { title: 'Took', kind: 'number', order: ({ ms }) => ms, cell: ({ ms }) => duration(ms) },
          { title: 'Began', kind: 'number', order: ({ start }) => start, cell: ({ start }) => <When time={start} /> }
        ]}
      />
    </>
  )
}

/** The list is read only on request, so that a row holds still until it is chosen. */
export function Traces ({ query }: Place): VNode {
  const { capability, agent, show } = query
  const live = useLive<TraceList>(withQuery('traces', { capability, agent, ...show === undefined ? {} : { [show]: 'true' } }), Infinity)
  const search = (fields: Query): void => {
    if (fields.id !== undefined) { return location.assign(linkTo('traces', fields.id)) }
    if (fields.capability === capability && fields.agent === agent) { live.refresh() } else { refine({ capability: fields.capability, agent: fields.agent }) }
  }
  return (
    <Page title='Traces' lead='Where a call went, and what made it slow.' aside={<Tabs label='Show' name='show' query={query} choices={{ '': 'Newest', slowest: 'Slowest', failed: 'Failed' }} />}>
      <Card>
        <Form onSend={search}>
          <FilterField label='Capability or topic' name='capability' query={query} />
          <FilterField label='Agent' name='agent' query={query} />
          <Field label='Or a trace id'><input type='search' name='id' /></Field>
          <button class='primary'>Search</button>
        </Form>
      </Card>
      <Card><Loaded live={live}>{list => <Found list={list} />}</Loaded></Card>
    </Page>
  )
}
