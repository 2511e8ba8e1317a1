import { NONE, duration, figure, percent } from '../format.ts'
import { Table } from '../parts/table.tsx'
import { Badge, Replica } from '../parts/text.tsx'
import { linkTo } from '../place.ts'
import { isFailing } from './links.ts'
import type { Flow, TrafficFigures } from '../../telemetry/interface.ts'
import type { Column } from '../parts/table.tsx'
import type { VNode } from 'preact'

/** The share of each row's calls that failed, and that got no answer. */
export function faultColumns<Row> (figuresOf: (row: Row) => TrafficFigures | undefined): Array<Column<Row>> {
  return ([['Errors', 'errors'], ['Lost', 'lost']] as const).map(([title, name]) => {
    const order = (row: Row, figures = figuresOf(row)): number | undefined => figures === undefined || figures.calls === 0 ? undefined : figures[name] / figures.calls
    const cell = (row: Row, figures = figuresOf(row)): VNode => <span class={figures !== undefined && isFailing({ ...figures, errors: figures[name] }) ? 'bad' : 'muted'}>{percent(order(row))}</span>
    return { title, kind: 'number', order, cell }
  })
}

export function Path ({ path }: Pick<Flow, 'path'>): VNode {
  return path === 'relay' ? <Badge tone='relay'>relayed</Badge> : <span class='muted'>{path ?? NONE}</span>
}

export function FlowTable ({ flows, empty }: { flows: Flow[], empty?: VNode }): VNode {
  return (
    <Table
      label='Flows'
      rows={flows}
      keyOf={({ from, to, capability }) => from.id + to.id + capability}
      empty={empty}
      columns={[
        { title: 'Caller', order: ({ from }) => from.name, cell: ({ from }) => <Replica agent={from} /> },
        { title: 'Provider', order: ({ to }) => to.name, cell: ({ to }) => <Replica agent={to} /> },
        { title: 'Capability', kind: 'wide', order: ({ capability }) => capability, cell: ({ capability }) => <a class='chip' href={linkTo('traces', undefined, { capability })}>{capability}</a> },
        { title: 'Path', order: ({ path }) => path, cell: ({ path }) => <Path path={path} /> },
        { title: 'Calls/s', kind: 'number', order: ({ rate }) => rate, cell: ({ rate }) => figure(rate) },
        { title: 'Mean', kind: 'number', order: ({ meanMs }) => meanMs, cell: ({ meanMs }) => duration(meanMs) },
        ...faultColumns<Flow>(flow => flow)
      ]}
    />
  )
}
