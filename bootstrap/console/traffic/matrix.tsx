import { figure } from '../format.ts'
import { classOf, pageOf, partiesOf, tracesOf, wordsFor } from './links.ts'
import type { Link, Party } from './links.ts'
import type { VNode } from 'preact'

const MOST_CALLERS = 32
const MOST_PROVIDERS = 20

export const fitsMatrix = (links: Link[]): boolean => new Set(links.map(({ from }) => from)).size <= MOST_CALLERS && new Set(links.map(({ to }) => to)).size <= MOST_PROVIDERS

function Heading ({ party, scope }: { party: Party, scope: 'row' | 'col' }): VNode {
  return <th scope={scope}><a class='name' href={pageOf(party)} title={`${party.name}, of tenant ${party.tenant}`}>{party.name}</a></th>
}

export function Matrix ({ links }: { links: Link[] }): VNode {
  const providers = partiesOf(links.map(({ to }) => to))
  const byKey = new Map(links.map(link => [link.key, link]))
  const busiest = Math.max(...links.map(({ rate }) => rate), 1e-9)
  const cell = (key: string, link = byKey.get(key)): VNode => link === undefined
    ? <td key={key} />
    : <td key={key} class={classOf(link)} title={wordsFor(link)} style={{ '--heat': `${14 + 36 * link.rate / busiest}%` }}><a href={tracesOf(link)} aria-label={wordsFor(link)}>{figure(link.rate)}</a></td>

  return (
    <div class='scrolls'>
      <table class='matrix' aria-label='Calls a second, from each row to each column'>
        <thead>
          <tr><td><small>calls/s, row to column</small></td>{providers.map(party => <Heading key={party.key} party={party} scope='col' />)}</tr>
        </thead>
        <tbody>
          {partiesOf(links.map(({ from }) => from)).map(from => <tr key={from.key}><Heading party={from} scope='row' />{providers.map(to => cell(`${from.key} ${to.key}`))}</tr>)}
        </tbody>
      </table>
    </div>
  )
}
