import { useMemo, useState } from 'preact/hooks'
import { duration, figure, percent } from '../format.ts'
import { NODE, draw } from './layout.ts'
import { classOf, isFailing, pageOf, partiesOf, tracesOf, wordsFor } from './links.ts'
import type { Link, Party } from './links.ts'
import type { Tone } from '../parts/text.tsx'
import type { VNode } from 'preact'

const MOST_PARTIES = 20
const MOST_LINKS = 28
/** In widths of a Latin letter. */
const NAME_ROOM = 14

export const fitsGraph = (links: Link[]): boolean => links.length <= MOST_LINKS && new Set(links.flatMap(({ from, to }) => [from, to])).size <= MOST_PARTIES

/** SVG has no ellipsis. Names that share a start differ at the end, so the middle goes. */
function shorten (name: string): string {
  const letters = [...name]
  const room = /[\u1100-\u{3ffff}]/u.test(name) ? NAME_ROOM / 2 + 1 : NAME_ROOM
  return letters.length <= room ? name : `${letters.slice(0, room / 2).join('')}…${letters.slice(1 - room / 2).join('')}`
}

function summary ({ online, served, called }: Party): string {
  if (online.size === 0) { return 'not online' }
  const work = served.calls > 0 ? `${figure(served.rate)}/s in` : `${figure(called.rate)}/s out`
  return online.size > 1 ? `${work} · ×${online.size}` : work
}

function toneOf ({ online, served }: Party): Tone {
  if (isFailing(served)) { return 'bad' }
  return online.size === 0 ? 'idle' : 'good'
}

function Label ({ link, x = 0, y = 0 }: { link: Link, x?: number, y?: number }): VNode {
  const text = `${figure(link.rate)}/s · ${isFailing(link) ? `${percent(link.errors / link.calls)} fail` : duration(link.meanMs)}`
  const width = 14 + 5.6 * text.length
  return <><title>{wordsFor(link)}</title><rect x={x - width / 2} y={y - 9} width={width} height={18} rx={9} /><text x={x} y={y + 3.5}>{text}</text></>
}

export function Graph ({ links }: { links: Link[] }): VNode {
  const [lit, light] = useState<string>()
  const { width, height, corners, curves } = useMemo(() => draw(links), [links.map(({ key }) => key).sort().join()])
  const busiest = Math.max(...links.map(({ rate }) => rate), 1e-9)
  const near = links.filter(({ from, to }) => lit === undefined || !corners.has(lit) || from.key === lit || to.key === lit)
  const ordered = links.toSorted((a, b) => a.key < b.key ? -1 : 1)
  const styleOf = (link: Link): string => `link ${classOf(link)}${near.includes(link) ? '' : ' faint'}`

  return (
    <div class='canvas'>
      <svg class='graph' role='group' aria-label='Who calls whom' viewBox={`0 0 ${width} ${height}`} style={{ maxWidth: `${1.1 * width}px`, minWidth: `${0.7 * width}px` }}>
        {ordered.map(link => (
          <g key={link.key} class={styleOf(link)}>
            <path class='wire' d={curves.get(link.key)?.path} stroke-width={1 + 2.5 * Math.sqrt(link.rate / busiest)} marker-end='url(#arrow)' />
            <path class='pulse' d={curves.get(link.key)?.path} />
          </g>
        ))}
        {ordered.map(link => <a key={`label ${link.key}`} class={styleOf(link)} href={tracesOf(link)} aria-label={wordsFor(link)}><Label link={link} {...curves.get(link.key)} /></a>)}
        {partiesOf(links.flatMap(({ from, to }) => [from, to])).map(party => {
          const { x, y } = corners.get(party.key) ?? {}
          const [on, off] = [() => { light(party.key) }, () => { light(undefined) }]
          const isNear = near.some(({ from, to }) => from === party || to === party)
          return (
            <g key={party.key} class={isNear ? undefined : 'faint'} transform={`translate(${x} ${y})`} onMouseEnter={on} onMouseLeave={off} onFocusIn={on} onFocusOut={off}>
              <a class={party.online.size === 0 ? 'party gone' : 'party'} href={pageOf(party)}>
                <title>{party.name}, of tenant {party.tenant}</title>
                <rect {...NODE} rx={9} />
                <circle class={toneOf(party)} cx={15} cy={16.5} r={3.5} />
                <text x={26} y={21}>{shorten(party.name)}</text>
                <text x={26} y={36}>{summary(party)}</text>
              </a>
            </g>
          )
        })}
        <marker id='arrow' viewBox='0 0 8 8' refX={8} refY={4} markerWidth={8} markerHeight={8} markerUnits='userSpaceOnUse' orient='auto'><path d='M0 0L8 4L0 8z' /></marker>
      </svg>
    </div>
  )
}
