import { duration, time } from './cells.ts'
import type { Output } from './output.ts'
import type { Trace, TraceList, TraceSpan } from '../bootstrap/interface.ts'

const WIDTH = 20
/** A wait under this many milliseconds explains nothing. */
const NOTABLE_WAIT = 1
const MAX_INDENT = 24

function outcome ({ error, running }: TraceSpan): string {
  return running === true ? 'running' : error?.code ?? 'ok'
}

function bar (offset: number, ms: number, total: number): string {
  const scale = total > 0 ? WIDTH / total : 0
  const from = Math.min(WIDTH - 1, Math.floor(offset * scale))
  return `${'·'.repeat(from)}${'█'.repeat(Math.max(1, Math.min(WIDTH - from, Math.round(ms * scale))))}`.padEnd(WIDTH, '·')
}

function notes ({ kind, peer, path, rule, waited = 0, retries = [], task, attempt }: TraceSpan): string {
  return [
    peer && `${kind === 'call' ? 'to' : 'from'} ${peer.name}`,
    path,
    rule && `rule ${rule}`,
    waited >= NOTABLE_WAIT && `${kind === 'call' ? 'sent after' : 'queued'} ${duration(waited)}`,
    retries.length > 0 && `${retries.length} ${retries.length === 1 ? 'retry' : 'retries'} (${retries.map(({ code, provider }) => `${code} on ${provider.name}`).join(', ')})`,
    kind === 'submit' && task && `task ${task}`,
    attempt !== undefined && `attempt ${attempt}`
  ].filter(Boolean).join(', ')
}

export async function printTrace ({ id, start, ms, spans, isPartial }: Trace, output: Output): Promise<void> {
  const agents = new Set(spans.map(({ agent }) => agent.id)).size
  if (output.isTerminal) { await output.lines(`Trace ${id}, ${time(start)}: ${duration(ms)} on ${agents} agent${agents === 1 ? '' : 's'}`, '') }
  await output.table(['SPAN', 'AGENT', 'START', 'TIME', '', 'OUTCOME', 'NOTES'], spans.map(span => [
    `${'  '.repeat(Math.min(span.depth, MAX_INDENT))}${span.kind} ${span.name}`, span.agent.name, duration(span.offset), duration(span.ms), bar(span.offset, span.ms, ms), outcome(span), notes(span)
  ]))
  const errors = new Set(spans.flatMap(({ agent, error }) => error?.message === undefined ? [] : [`${error.code} at ${agent.name}: ${error.message}`]))
  if (errors.size > 0) { await output.lines('', ...errors) }
  if (isPartial) { output.note(`Only its first ${spans.length} spans are shown.`) }
}

export async function printTraces ({ traces }: TraceList, output: Output): Promise<void> {
  if (traces.length === 0) { return output.note('No agent has a trace that fits. `reach call` makes one.') }
  await output.table(['TRACE', 'STARTED', 'SPAN', 'AGENT', 'TIME', 'OUTCOME'], traces.map(span => (
    [span.traceId, time(span.start), `${span.kind} ${span.name}`, span.agent.name, duration(span.ms), outcome(span)]
  )))
}
