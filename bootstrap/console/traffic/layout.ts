import { Graph, layout } from '@dagrejs/dagre'
import type { Link } from './links.ts'

export const NODE = { width: 138, height: 46 }

interface Point {
  x: number
  y: number
}

export interface Drawing {
  width: number
  height: number
  /** Each party's top left corner. */
  corners: Map<string, Point>
  /** Each link's SVG path, and where its label goes. */
  curves: Map<string, Point & { path: string }>
}

/** A curve that is level at both ends, so that the links into one party merge, and that overshoots no point between. */
function through (points: Point[]): string {
  const slope = (at: number): number => at < 0 || at + 1 >= points.length ? 0 : (points[at + 1].y - points[at].y) / (points[at + 1].x - points[at].x)
  const tangent = (at: number): number => slope(at - 1) * slope(at) > 0 ? 3 / (1 / slope(at - 1) + 1 / slope(at)) : 0
  return points.map(({ x, y }, at) => {
    if (at === 0) { return `M${x} ${y}` }
    const before = points[at - 1]
    const reach = (x - before.x) / 3
    return `C${before.x + reach} ${before.y + reach * tangent(at - 1)} ${x - reach} ${y - reach * tangent(at)} ${x} ${y}`
  }).join('')
}

/** Callers go to the left of those that they call. The same links give the same drawing, in any order. */
export function draw (links: Link[]): Drawing {
  // The layout fills in the objects that it is given.
  const whole = { rankdir: 'LR', nodesep: 26, edgesep: 12, ranksep: 84, marginx: 24, marginy: 24, width: 0, height: 0 }
  const graph = new Graph().setGraph(whole)
  const centres = new Map<string, Point>()
  const centreOf = (key: string): Point => {
    const centre = centres.get(key) ?? { ...NODE, x: 0, y: 0 }
    centres.set(key, centre)
    graph.setNode(key, centre)
    return centre
  }
  const wires = links.toSorted((a, b) => a.key < b.key ? -1 : 1).map(({ key, from, to }) => {
    const wire = { key, from: centreOf(from.key), to: centreOf(to.key), label: { width: 100, height: 20, labelpos: 'c', x: 0, y: 0, points: [] as Point[] } }
    graph.setEdge(from.key, to.key, wire.label)
    return wire
  })
  layout(graph)

  const curves = new Map(wires.map(({ key, from, to, label: { x, y, points } }) => {
    const reach = from.x <= to.x ? NODE.width / 2 : -NODE.width / 2
    const [start, end] = [{ x: from.x + reach, y: from.y }, { x: to.x - reach, y: to.y }]
    if (from === to) { return [key, { x: start.x + 2, y: start.y + NODE.height / 2 + 12, path: `M${start.x} ${start.y - 10}c44 -12 44 32 0 20` }] }
    return [key, { x, y, path: through([start, ...points.slice(1, -1), end]) }]
  }))
  const corners = new Map([...centres].map(([key, { x, y }]) => [key, { x: x - NODE.width / 2, y: y - NODE.height / 2 }]))
  return { width: whole.width, height: whole.height, curves, corners }
}
