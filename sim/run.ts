import '../protocols/polyfill.ts'
import { checkSettings } from '../node/options.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import { simOptions } from './options.ts'
import { Simulation } from './simulation.ts'
import { World } from './world.ts'
import type { Sim } from './interface.ts'
import type { Scenario } from './scenario.ts'
import type { TraceEntry } from './trace.ts'
import type { SimFailure } from './world.ts'

export interface RunOptions {
  /** What `reach sim run` calls it. */
  name: string
  /** Default: 1. */
  seed?: number
  agents?: number
  /** Runs it a second time, and fails unless the trace is the same. Default: false. */
  twice?: boolean
  /** Ends the run, as a failure. */
  signal?: AbortSignal
  onStart?(sim: Sim): void
}

export interface RunResult {
  name: string
  seed: number
  passed: boolean
  /** A hash of the trace. */
  digest: string
  /** Its message says what went wrong, and how to repeat it. */
  failure?: Error
  /** In virtual milliseconds. */
  duration: number
  trace: readonly TraceEntry[]
}

const shellWord = (text: string): string => /^[\w./:@+-]+$/.test(text) ? text : `'${text.replaceAll('\'', '\'\\\'\'')}'`

/** With the line of the scenario that it came from, if its stack shows one. */
function describe (err: unknown): string {
  const frame = (err as Error | undefined)?.stack?.split('\n').find(line => /^ +at .*\.[cm]?[jt]s:\d+/.test(line) && !line.includes('/sim/simulation.'))
  return err instanceof ReachError ? `${err.code}: ${err.message}` : `${messageOf(err).trimEnd()}${frame === undefined ? '' : `\n${frame.trim()}`}`
}

async function play (scenario: Scenario, { name, agents, signal, ...options }: RunOptions, expected?: RunResult): Promise<RunResult> {
  const { seed, patience } = checkSettings(simOptions, { seed: options.seed, patience: scenario.patience }, `the scenario ${name}`)
  const world = new World({ seed, patience, repeat: `reach sim run ${shellWord(name)} --seed ${seed}${agents === undefined ? '' : ` --agents ${agents}`}` })
  const sim = new Simulation(world)
  const onStray = (err: unknown): void => { world.abort(`nothing caught this error: ${messageOf(err)}`, err) }
  const onAbort = (): void => { world.abort('the run was interrupted.') }
  signal?.addEventListener('abort', onAbort)
  options.onStart?.(sim)
  process.on('unhandledRejection', onStray).on('uncaughtException', onStray)
  try {
    await world.waits.track('the scenario', (async () => scenario.run(sim, { agents: agents ?? scenario.agents ?? 3 }))())
  } catch (err) {
    world.fail(describe(err), err)
  }
  let failure = await sim.stop().then(() => undefined, (err: SimFailure) => err)
  process.off('unhandledRejection', onStray).off('uncaughtException', onStray)
  signal?.removeEventListener('abort', onAbort)
  const { digest, trace, now } = sim
  if (expected !== undefined && digest !== expected.digest) {
    const at = expected.trace.findIndex((entry, index) => JSON.stringify(entry) !== JSON.stringify(trace[index]))
    const index = at === -1 ? expected.trace.length : at
    failure = world.fail(`broken invariant, "the same seed gives the same trace": entry ${index} was ${JSON.stringify(expected.trace[index])}, and then ${JSON.stringify(trace[index])}.`)
  }
  return { name, seed, passed: failure === undefined, digest, failure, duration: now, trace }
}

/** Runs a scenario on a network of its own, and checks the invariants. A failure is in the result, and is not thrown. */
export async function runScenario (scenario: Scenario, options: RunOptions): Promise<RunResult> {
  const first = await play(scenario, options)
  return first.passed && options.twice === true ? play(scenario, options, first) : first
}
