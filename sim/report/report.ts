import { Markup, html } from './markup.ts'
import { Plots, formatMs } from './plots.ts'
import type { RunResult } from '../run.ts'

const MOST_FAILURES_DRAWN = 20
const MOST_FAULTS_LISTED = 200

const STYLE = new Markup(`
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 1100px; margin: 2rem auto; padding: 0 1rem }
h2 { margin: 2.5rem 0 0; padding-top: 1rem; border-top: 1px solid #8884; overflow-wrap: anywhere }
h3 { margin: 1rem 0 0; font-size: 1em }
td, th { padding: 0 1.5em 0 0; text-align: left; font-variant-numeric: tabular-nums }
pre { padding: 1em; background: #d532; white-space: pre-wrap; overflow-wrap: anywhere }
svg { display: block; width: 100% }
text { font-size: 12px; fill: currentColor }
.grid { stroke: #8883 } .rule { stroke: #c806; stroke-dasharray: 2 3 }
.ok, .error, .fault, .remedy { fill: currentColor }
.ok { color: #37c } .error, .failed { color: #d33 } .fault { color: #c80 } .remedy, .passed { color: #295 }
`)

function verdict (passed: boolean): Markup {
  return html`<span class="${passed ? 'passed' : 'failed'}">${passed ? 'passed' : 'failed'}</span>`
}

function section (id: string, { name, seed, passed, failure, trace }: RunResult): Markup {
  const plots = new Plots(trace)
  const { calls, faults } = plots
  const times = calls.map(({ ms }) => ms).sort((a, b) => a - b)
  const percentile = (share: number): string => formatMs(times[Math.floor(share * (times.length - 1))] ?? 0)
  const outcomes = [...new Set(calls.map(({ error }) => error))].map(code => `${calls.filter(({ error }) => error === code).length} ${code ?? 'ok'}`)
  return html`<section id="${id}"><h2>${name}, seed ${seed}: ${verdict(passed)}</h2>
${failure === undefined ? '' : html`<pre>${failure.message}</pre>`}
<p>${calls.length === 0 ? 'No calls.' : `Calls: ${outcomes.join(', ')}. Latency: median ${percentile(0.5)}, 99th percentile ${percentile(0.99)}, worst ${percentile(1)}.`}</p>
<p><span class="ok">■</span> call <span class="error">■</span> failed call <span class="fault">◆</span> fault <span class="remedy">◆</span> heal, restart or resume. Point at one for more.</p>
${plots.timeline()}${plots.latency()}${plots.errors()}
<details><summary>Faults: ${faults.length}</summary><table>${faults.slice(0, MOST_FAULTS_LISTED).map(({ at, kind, detail }) => html`<tr><td>${formatMs(at)}<td>${kind}<td>${detail}`)}</table></details></section>`
}

/** One self-contained page. It lists every run, and draws each scenario's first and the first failures. */
export class Report {
  private readonly rows: Markup[] = []
  private readonly sections: Markup[] = []
  private readonly names = new Set<string>()
  private failures = 0

  add (result: RunResult): void {
    const { name, seed, passed, digest, duration } = result
    const id = `run-${this.rows.length}`
    const isDrawn = (!passed && ++this.failures <= MOST_FAILURES_DRAWN) || !this.names.has(name)
    this.names.add(name)
    if (isDrawn) { this.sections.push(section(id, result)) }
    this.rows.push(html`<tr><td>${isDrawn ? html`<a href="#${id}">${name}</a>` : name}<td>${seed}<td>${verdict(passed)}<td>${formatMs(duration)}<td><code>${digest}</code>`)
  }

  toHtml (): string {
    return html`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Agent-Reach simulation</title><link rel="icon" href="data:,"><style>${STYLE}</style>
<h1>Simulation: ${this.rows.length - this.failures} passed, ${this.failures} failed</h1>
<details ${this.rows.length <= 60 ? 'open' : ''}><summary>Runs</summary><table><tr><th>Scenario<th>Seed<th>Result<th>Simulated<th>Digest${this.rows}</table></details>
${this.sections}</html>
`.text
  }
}
