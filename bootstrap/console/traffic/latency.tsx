import { useEffect, useRef } from 'preact/hooks'
import UPlot from 'uplot'
import { count, duration, plural } from '../format.ts'
import type { VNode } from 'preact'

interface Distribution {
  /** How many calls fell in each bucket. */
  latency: number[]
  buckets: number[]
}

const HEIGHT = 200

const rangeOf = (buckets: number[], at: number): string => at < buckets.length ? `≤ ${duration(buckets[at])}` : `> ${duration(buckets.at(-1))}`

const inWords = ({ latency, buckets }: Distribution): string => latency.flatMap((calls, at) => calls === 0 ? [] : `${plural(calls, 'call')} ${rangeOf(buckets, at)}`).join(', ')

/** Small enough for a table's row. Every row has the same buckets, so that slow agents stand out to the right. */
export function Spark (distribution: Distribution): VNode {
  const most = Math.max(1, ...distribution.latency)
  return (
    <svg class='spark' role='img' viewBox={`0 0 ${5 * distribution.latency.length} 20`}>
      <title>{inWords(distribution)}</title>
      <path d={distribution.latency.map((calls, at) => `M${5 * at + 2} 20v${calls === 0 ? 0 : -2 - 18 * calls / most}`).join('')} />
    </svg>
  )
}

/** A canvas cannot read the style sheet, so its colours are looked up at each drawing. */
function optionsFor (box: HTMLElement, buckets: number[]): UPlot.Options {
  const colour = (name: 'color' | 'borderColor' | 'caretColor') => () => getComputedStyle(box)[name]
  const axis = { stroke: colour('color'), font: `11px ${getComputedStyle(box).fontFamily}`, ticks: { show: false } }
  return {
    width: box.clientWidth,
    height: HEIGHT,
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false, range: [-0.5, buckets.length + 0.5] }, y: { range: (_, least, most) => [0, Math.max(1, most)] } },
    axes: [
      { ...axis, size: 28, space: 62, incrs: [1, 2, 3, 4, 6], grid: { show: false }, values: (_, places) => places.map(at => rangeOf(buckets, at)) },
      { ...axis, size: 52, grid: { stroke: colour('borderColor'), width: 1 }, values: (_, steps) => steps.map(step => Number.isInteger(step) ? count(step) : '') }
    ],
    series: [{}, { fill: colour('caretColor'), width: 0, points: { show: false }, paths: UPlot.paths.bars?.({ size: [0.8], radius: 0.12 }) }]
  }
}

export function Histogram (distribution: Distribution): VNode {
  const { latency, buckets } = distribution
  const [box, plot] = [useRef<HTMLDivElement>(null), useRef<UPlot>(null)]

  useEffect(() => {
    const element = box.current as HTMLDivElement
    const made = plot.current = new UPlot(optionsFor(element, buckets), [[], []], element)
    const redraw = (): void => { made.setSize({ width: element.clientWidth, height: HEIGHT }) }
    const [sizes, themes] = [new ResizeObserver(redraw), new MutationObserver(redraw)]
    sizes.observe(element)
    themes.observe(document.documentElement, { attributes: true })
    return () => {
      sizes.disconnect()
      themes.disconnect()
      made.destroy()
    }
  }, [])
  useEffect(() => { plot.current?.setData([[...latency.keys()], latency.map(calls => calls === 0 ? null : calls)]) }, [latency])

  return <div ref={box} class='chart' role='img' aria-label={inWords(distribution)} />
}
