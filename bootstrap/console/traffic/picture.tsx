import { useRef } from 'preact/hooks'
import { count, fits, plural } from '../format.ts'
import { Empty, Silent } from '../parts/states.tsx'
import { Graph, fitsGraph } from './graph.tsx'
import { foremost, linksOf } from './links.ts'
import { Matrix, fitsMatrix } from './matrix.tsx'
import type { Traffic } from '../../telemetry/interface.ts'
import type { Query } from '../api.ts'
import type { VNode } from 'preact'

/** Who calls whom, as a graph or a matrix. Of a large network it shows what can be read, and says so. */
export function Picture ({ traffic, query: { view, q } }: { traffic: Traffic, query: Query }): VNode {
  const { flows, silent, isPartial } = traffic
  const before = useRef(new Set<string>())
  const all = linksOf(traffic, ({ from, to, capability }) => fits(q, from.name, to.name, capability))
  const shown = foremost(all, before.current, view === 'matrix' ? fitsMatrix : fitsGraph)
  before.current = new Set(shown.map(({ key }) => key))

  if (all.length === 0) {
    return flows.length === 0
      ? <><Silent agents={silent} /><Empty icon='overview' title='No calls in the last minute'>They show here as agents make them. Try <code>reach call</code>, or the Ask page.</Empty></>
      : <Empty icon='search' title='No calls fit'>No caller, provider or capability {isPartial ? 'among the busiest ' : ''}has that in its name.</Empty>
  }
  return (
    <>
      <Silent agents={silent} />
      {view === 'matrix' ? <Matrix links={shown} /> : <Graph links={shown} />}
      <footer>
        <div class='legend'><span class='direct'>direct</span><span class='relayed'>relayed</span><span class='failing'>2% or more fail</span></div>
        <span>
          {shown.length < all.length || isPartial ? `${count(shown.length)} of ${count(all.length)}${isPartial ? '+' : ''} links, the failing and the busy first. Search for others.` : `${plural(all.length, 'link')} in the last minute`}
        </span>
      </footer>
    </>
  )
}
