import { writeFileSync } from 'node:fs'
import { SECOND } from '../protocols/limits.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import { scenarioNames } from '../sim/catalogue.ts'
import { loadScenario } from '../sim/load-scenario.ts'
import { Report } from '../sim/report/report.ts'
import { runScenario } from '../sim/run.ts'
import type { Invocation } from './invocation.ts'
import type { Output } from './output.ts'
import type { Sim } from '../sim/interface.ts'
import type { RunResult } from '../sim/run.ts'

export interface SimFlags {
  all?: true
  seed?: number
  seeds?: number
  agents?: number
  report?: string
}

const PROGRESS_EVERY = 3 * SECOND
/** A larger network takes too long to be run twice unasked. */
const MOST_AGENTS_TWICE = 100

function write (path: string, text: string, flag = 'w'): void {
  try {
    writeFileSync(path, text, { flag })
  } catch (cause) {
    throw new ReachError('INVALID_CONFIG', `cannot write the report ${path}: ${messageOf(cause)}`, { cause })
  }
}

async function tell (output: Output, { name, seed, digest, duration, failure }: RunResult, isOneOfMany: boolean): Promise<void> {
  if (!output.wantsJson && (failure !== undefined || !isOneOfMany)) {
    await output.lines(`${failure === undefined ? 'passed' : 'FAILED'}  ${name}  seed ${seed}  digest ${digest}  ${(duration / SECOND).toFixed(1)} s simulated`)
  }
  for (const line of failure?.message.split('\n') ?? []) { output.note(`  ${line}`) }
}

/** `reach sim run`. */
export async function runScenarios ({ args, flags: { all, seed: first = 1, seeds = 1, agents, report: path }, output, signal }: Invocation<SimFlags>): Promise<void> {
  const names = [...new Set([...all === true ? scenarioNames() : [], ...args])]
  if (names.length === 0) { throw new ReachError('INVALID_CONFIG', `say what to run: --all, the path of a file, or any of: ${scenarioNames().join(', ')}.`) }
  const scenarios = await Promise.all(names.map(loadScenario))
  // A path that cannot be written is better found now than after a long run.
  if (path !== undefined) { write(path, '', 'a') }
  const report = new Report()
  const results: Array<Pick<RunResult, 'name' | 'seed' | 'passed' | 'digest'>> = []
  const failed = (): number => results.filter(({ passed }) => !passed).length
  let current: Sim | undefined
  const onStart = (sim: Sim): void => { current = sim }
  // Set before any run, so it keeps real time.
  const ticker = setInterval(() => { output.note(`${results.length} of ${names.length * seeds} runs done, ${failed()} failed; the present one has ${current?.trace.length} events in ${Math.round((current?.now ?? 0) / SECOND)} s`) }, PROGRESS_EVERY).unref()
  try {
    for (const [index, name] of names.entries()) {
      for (let seed = first; seed < first + seeds; seed++) {
        const twice = seed === first && (agents ?? 0) <= MOST_AGENTS_TWICE
        const result = await runScenario(scenarios[index], { name, seed, agents, twice, signal, onStart })
        signal.throwIfAborted()
        results.push({ name, seed, passed: result.passed, digest: result.digest })
        if (path !== undefined) { report.add(result) }
        await tell(output, result, seeds > 1)
      }
    }
  } finally {
    clearInterval(ticker)
  }
  if (path !== undefined) { write(path, report.toHtml()) }
  await output.report(results, async () => output.lines(`${results.length - failed()} passed, ${failed()} failed`))
  if (failed() > 0) { process.exitCode = 1 }
}
