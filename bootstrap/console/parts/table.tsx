import { useState } from 'preact/hooks'
import { count } from '../format.ts'
import { Button } from './controls.tsx'
import type { ComponentChildren, VNode } from 'preact'

const PAGE = 50

const collator = new Intl.Collator(undefined, { numeric: true })

export interface Column<Row> {
  title: string
  cell(row: Row): ComponentChildren
  /** Makes it sortable. Rows with no value come last. */
  order?(row: Row): string | number | undefined
  /** Numbers stand on the right, and sort from the largest. `wide` takes the room that is left, and wraps. */
  kind?: 'number' | 'wide'
}

interface TableProps<Row> {
  label: string
  rows: Row[]
  columns: Array<Column<Row>>
  empty?: VNode
  /** For cells that need no heading: on a phone, each row wraps instead of running off the screen. */
  isFolding?: boolean
  /** Keeps a row's focus and state with it when the list changes. Default: its place. */
  keyOf?(row: Row): string
}

function sorted<Row> (rows: Row[], order: NonNullable<Column<Row>['order']>, sign: number): Row[] {
  return rows.map(row => ({ row, value: order(row) })).sort(({ value: a }, { value: b }) => {
    if (a === undefined || b === undefined) { return Number(a === undefined) - Number(b === undefined) }
    return sign * (typeof a === 'number' ? a - Number(b) : collator.compare(a, String(b)))
  }).map(({ row }) => row)
}

/** Draws one page of rows, so that its cost does not grow with the network. */
export function Table<Row> ({ label, rows, columns, empty, isFolding = false, keyOf }: TableProps<Row>): VNode {
  const [sort, setSort] = useState<{ title: string, sign: number }>()
  const [wanted, setPage] = useState(0)
  if (rows.length === 0 && empty !== undefined) { return empty }

  const order = columns.find(({ title }) => title === sort?.title)?.order
  const last = Math.max(0, Math.ceil(rows.length / PAGE) - 1)
  const page = Math.min(wanted, last)
  const shown = (order === undefined ? rows : sorted(rows, order, sort?.sign ?? 1)).slice(page * PAGE, (page + 1) * PAGE)
  const direction = sort?.sign === 1 ? 'ascending' : 'descending'
  const sortBy = ({ title, kind }: Column<Row>): void => {
    const first = kind === 'number' ? -1 : 1
    setSort({ title, sign: title === sort?.title ? -sort.sign : first })
    setPage(0)
  }

  return (
    <>
      <div class='scrolls'>
        <table aria-label={label} class={isFolding ? 'folding' : undefined}>
          <thead>
            <tr>
              {columns.map(column => (
                <th key={column.title} scope='col' class={column.kind} aria-sort={column.title === sort?.title ? direction : undefined}>
                  {column.order === undefined ? column.title : <button onClick={() => { sortBy(column) }}>{column.title}</button>}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row, index) => <tr key={keyOf?.(row) ?? index}>{columns.map(({ title, kind, cell }) => <td key={title} class={kind}>{cell(row)}</td>)}</tr>)}
          </tbody>
        </table>
      </div>
      {last > 0 && (
        <footer>
          <span>{count(page * PAGE + 1)}–{count(page * PAGE + shown.length)} of {count(rows.length)}</span>
          <div class='row'>
            <Button isOff={page === 0} onPress={() => { setPage(page - 1) }}>Previous</Button>
            <Button isOff={page === last} onPress={() => { setPage(page + 1) }}>Next</Button>
          </div>
        </footer>
      )}
    </>
  )
}
