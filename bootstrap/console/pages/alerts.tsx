import { duration, fits } from '../format.ts'
import { useLive } from '../hooks.ts'
import { Search, Tabs } from '../parts/controls.tsx'
import { Card, Page } from '../parts/layout.tsx'
import { Empty, Loaded } from '../parts/states.tsx'
import { Table } from '../parts/table.tsx'
import { Badge, Prose, When } from '../parts/text.tsx'
import { linkTo } from '../place.ts'
import type { Alert } from '../../interface.ts'
import type { Tone } from '../parts/text.tsx'
import type { Place } from '../place.ts'
import type { VNode } from 'preact'

const KINDS: Record<Alert['kind'], [string, Tone]> = {
  'missed-probes': ['Missed probes', 'bad'],
  'dead-letter': ['Dead letter', 'bad'],
  'open-breaker': ['Open breaker', 'bad'],
  'missing-capability': ['Missing capability', 'warn'],
  'wrong-address': ['Wrong address', 'warn'],
  'expiring-credential': ['Expiring credential', 'warn']
}

function Kind ({ alert: { kind, cleared } }: { alert: Alert }): VNode {
  const [title, tone] = KINDS[kind]
  return <Badge tone={cleared === undefined ? tone : 'idle'}>{title}</Badge>
}

function Lead ({ alert: { task, agent, capability } }: { alert: Alert }): VNode {
  if (task !== undefined) { return <a href={linkTo('tasks', task)}>Task</a> }
  return agent === undefined ? <a href={linkTo('traces', undefined, { capability })}>Traces</a> : <a href={linkTo('agents', agent.id)}>Agent</a>
}

export function AlertTable ({ alerts, empty }: { alerts: Alert[], empty?: VNode }): VNode {
  return (
    <Table
      label='Alerts'
      isFolding
      rows={alerts}
      keyOf={({ id, raised }) => `${id} ${raised}`}
      empty={empty}
      columns={[
        { title: 'Kind', order: ({ kind }) => kind, cell: alert => <Kind alert={alert} /> },
        { title: 'What happened', kind: 'wide', cell: ({ message }) => <Prose text={message} /> },
        { title: 'Raised', kind: 'number', order: ({ raised }) => raised, cell: ({ raised, cleared }) => <><When time={raised} />{cleared !== undefined && <small>, for {duration(cleared - raised)}</small>}</> },
        { title: 'See', cell: alert => <Lead alert={alert} /> }
      ]}
    />
  )
}

export function Alerts ({ query }: Place): VNode {
  const live = useLive<Alert[]>('alerts')
  const wantsCleared = query.show === 'cleared'
  const aside = <><Search label='Find an alert' name='q' query={query} /><Tabs label='Show' name='show' query={query} choices={{ '': 'Standing', cleared: 'Cleared' }} /></>
  return (
    <Page title='Alerts' lead='What needs an operator. Each clears by itself once its cause is gone.' aside={aside}>
      <Card>
        <Loaded live={live}>
          {all => (
            <AlertTable
              alerts={all.filter(({ cleared, kind, message }) => wantsCleared === (cleared !== undefined) && fits(query.q, KINDS[kind][0], message))}
              empty={wantsCleared || query.q !== undefined
                ? <Empty icon='alerts' title='No such alerts'>Cleared alerts are kept for a while, and then dropped.</Empty>
                : <Empty icon='check' title='All clear'>The hub watches for missed probes, dead letters, missing capabilities, open breakers, wrong addresses and expiring credentials.</Empty>}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  )
}
