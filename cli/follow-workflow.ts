import { raceSignal } from 'race-signal'
import { toJson } from '../node/json.ts'
import type { Output } from './output.ts'
import type { Workflow, WorkflowEvent, WorkflowRun, WorkflowRunOptions } from '../node/workflows/interface.ts'

/** How long a step may have nowhere to go before the person is told. */
const QUIET_WAIT = 2000

function labelOf ({ step, index }: Pick<WorkflowEvent, 'step' | 'index'>): string {
  return index === undefined ? step : `${step}[${index}]`
}

function wordsFor (event: WorkflowEvent): string | undefined {
  switch (event.type) {
    case 'submitted': return undefined
    case 'routed': return `running on "${event.provider.name}"`
    case 'succeeded': return event.reused ? 'done earlier' : 'done'
    case 'failed': return `failed: ${event.error.code}: ${event.error.message}`
    case 'fallback': return `falling back, after ${event.error.code}: ${event.error.message}`
    default: return event.type
  }
}

/** `reach workflow run`. An interruption leaves the run as it is, to be resumed. */
export async function followWorkflow (workflow: Workflow, input: unknown, options: WorkflowRunOptions, output: Output, signal: AbortSignal): Promise<void> {
  const startedAt = performance.now()
  const say = (label: string, text: string): void => { output.note(`${((performance.now() - startedAt) / 1000).toFixed(2).padStart(7)}s  ${label}: ${text}`) }
  const run = await workflow.run(input, { ...options, onProgress: (value, from) => { say(labelOf(from), toJson(value)) } })
  output.note(`Run ${run.id}`)
  try {
    const value = await raceSignal(show(run, output, say).then(async () => run.result()), signal)
    await (output.wantsJson ? output.json({ type: 'result', run: run.id, value }, 0) : output.json(value))
  } catch (err) {
    output.note(signal.aborted ? 'The steps that are running go on. The same command resumes the run.' : `To go on from here, and repeat no finished step, add --id ${run.id}`)
    throw err
  }
}

async function show (run: WorkflowRun, output: Output, say: (label: string, text: string) => void): Promise<void> {
  const waits = new Map<string, NodeJS.Timeout>()
  for await (const event of run.events()) {
    const [label, words] = [labelOf(event), wordsFor(event)]
    clearTimeout(waits.get(label))
    if (event.type === 'submitted') { waits.set(label, setTimeout(() => { say(label, `waiting, since nobody provides "${event.capability}"`) }, QUIET_WAIT).unref()) }
    if (output.wantsJson) { await output.json('error' in event ? { ...event, error: event.error.toJSON() } : event, 0) } else if (words !== undefined) { say(label, words) }
  }
}
