import { html } from './markup.ts'
import type { Markup } from './markup.ts'
import type { TraceEntry } from '../trace.ts'

const [WIDTH, LEFT, RIGHT, TOP, AXIS] = [1100, 130, 30, 12, 26]
const [LANE, PLOT_HEIGHT] = [24, 130]
const [MOST_LANES, MOST_MARKS, ERROR_BINS] = [24, 2000, 100]
const REMEDIES = new Set(['heal', 'restart', 'resume'])

type Call = TraceEntry<'call:end'>

export function formatMs (ms: number): string {
  return ms < 1000 ? `${Number(ms.toPrecision(3))} ms` : `${Number((ms / 1000).toPrecision(4))} s`
}

/** An even sample, so that a long run still makes a page that opens. */
function thinned<Item> (items: Item[]): Item[] {
  const step = Math.ceil(items.length / MOST_MARKS)
  return items.filter((_, index) => index % step === 0)
}

/** One run's three plots, on one time axis, with its faults ruled through each. */
export class Plots {
  readonly calls: Call[]
  readonly faults: Array<TraceEntry<'fault'>>
  private readonly end: number

  constructor (private readonly trace: readonly TraceEntry[]) {
    this.calls = trace.filter(entry => entry.event === 'call:end')
    this.faults = trace.filter(entry => entry.event === 'fault')
    this.end = 1.02 * Math.max(1, this.calls.at(-1)?.at ?? trace.at(-1)?.at ?? 0, this.faults.at(-1)?.at ?? 0)
  }

  timeline (): Markup {
    const nodes = [...new Set([...this.calls, ...this.trace].map(({ node }) => node))].filter(node => node !== '')
    const lanes = ['network', ...nodes.slice(0, MOST_LANES).sort(), ...nodes.length > MOST_LANES ? [`${nodes.length - MOST_LANES} others`] : []]
    const y = (node: string): number => TOP + LANE * ((node === '' ? 0 : (lanes.lastIndexOf(node) + 1 || lanes.length) - 1) + 0.5)
    return this.frame('Timeline of faults and calls', lanes.length * LANE, lanes.map((lane, index) => [lane.slice(0, 18), TOP + LANE * (index + 0.5)]), [
      ...this.sample().map(call => html`<rect class="${call.error === undefined ? 'ok' : 'error'}" x="${this.x(call.at - call.ms)}" y="${y(call.node) - 9 + call.call % 4 * 4.5}" width="${Math.max(2, this.x(call.ms) - LEFT)}" height="4">${this.tip(call)}</rect>`),
      ...thinned(this.faults).map(({ at, node, kind, detail }) => html`<path class="${REMEDIES.has(kind) ? 'remedy' : 'fault'}" d="M${this.x(at)} ${y(node) - 7}l6 7l-6 7l-6 -7z"><title>${formatMs(at)}: ${kind} ${detail}</title></path>`)
    ])
  }

  latency (): Markup {
    const decades = Math.max(1, Math.ceil(Math.log10(this.calls.reduce((most, { ms }) => Math.max(most, ms), 1))))
    const y = (ms: number): number => TOP + PLOT_HEIGHT * (1 - Math.log10(Math.max(1, ms)) / decades)
    return this.frame('Latency of each call', PLOT_HEIGHT, Array.from({ length: decades + 1 }, (_, decade) => [formatMs(10 ** decade), y(10 ** decade)]),
      this.sample().map(call => html`<circle class="${call.error === undefined ? 'ok' : 'error'}" cx="${this.x(call.at)}" cy="${y(call.ms)}" r="3">${this.tip(call)}</circle>`))
  }

  errors (): Markup {
    const bins: string[][] = Array.from({ length: ERROR_BINS }, () => [])
    for (const { at, error } of this.calls) {
      if (error !== undefined) { bins[Math.floor(at / this.end * ERROR_BINS)].push(error) }
    }
    const [most, height, width] = [Math.max(1, ...bins.map(({ length }) => length)), PLOT_HEIGHT / 2, (WIDTH - LEFT - RIGHT) / ERROR_BINS]
    return this.frame(`Errors in each ${formatMs(this.end / ERROR_BINS)}`, height, [['0', TOP + height], [String(most), TOP]], bins.flatMap((codes, bin) => codes.length === 0
      ? []
      : html`<rect class="error" x="${LEFT + bin * width}" y="${TOP + height * (1 - codes.length / most)}" width="${width - 1}" height="${height * codes.length / most}"><title>${codes.length}: ${[...new Set(codes)].join(', ')}</title></rect>`))
  }

  private sample (): Call[] {
    return [...thinned(this.calls.filter(({ error }) => error === undefined)), ...thinned(this.calls.filter(({ error }) => error !== undefined))]
  }

  private tip ({ node, capability, ms, error }: Call): Markup {
    return html`<title>${node} called ${capability}: ${error ?? 'ok'} in ${formatMs(ms)}</title>`
  }

  private x (at: number): number {
    return LEFT + at / this.end * (WIDTH - LEFT - RIGHT)
  }

  private frame (title: string, height: number, rows: Array<[label: string, y: number]>, marks: Markup[]): Markup {
    const unit = 10 ** Math.floor(Math.log10(this.end / 2))
    const step = unit * (this.end / unit > 10 ? 2 : 1)
    const ticks = Array.from({ length: Math.floor(this.end / step) + 1 }, (_, index) => index * step)
    return html`<h3>${title}</h3><svg role="img" aria-label="${title}" viewBox="0 0 ${WIDTH} ${TOP + height + AXIS}">
${rows.map(([label, y]) => html`<path class="grid" d="M${LEFT} ${y}H${WIDTH - RIGHT}"/><text x="${LEFT - 10}" y="${y + 4}" text-anchor="end">${label}</text>`)}
${ticks.map(at => html`<text x="${this.x(at)}" y="${TOP + height + 20}" text-anchor="middle">${formatMs(at)}</text>`)}
${thinned(this.faults).map(({ at }) => html`<path class="rule" d="M${this.x(at)} ${TOP}v${height}"/>`)}
${marks}</svg>`
  }
}
