import { once } from 'node:events'
import { constants } from 'node:os'
import { SECOND } from '../protocols/limits.ts'
import { COMMAND_NAME } from './command-name.ts'
import type { HubClient } from './hub-client.ts'
import type { Output } from './output.ts'
import type { Settings } from './settings/schema.ts'
import type { Agent, Logger } from '../node/interface.ts'
import type { ReachError } from '../protocols/reach-error.ts'
import type { Command } from 'commander'

/** One run of a command. */
export interface Invocation<Flags> {
  args: string[]
  /** As typed. A flag that is also a setting is read from `settings`. */
  flags: Flags
  /** Those that the command has a flag for. */
  settings: Settings
  output: Output
  /** Aborts on SIGINT or SIGTERM. */
  interrupted: AbortSignal
  /** Aborts then too, and when nobody reads the output any more. */
  signal: AbortSignal
  /** The hub's admin API. */
  hub(): Promise<HubClient>
  logger(): Promise<Logger>
  /** Joins the network as a caller, for as long as `work` takes. */
  asMember<T>(work: (agent: Agent) => Promise<T>): Promise<T>
}

/** The reason is the exit code that a shell would report. */
function watchSignals (): AbortSignal {
  const controller = new AbortController()
  let first = Infinity
  const onSignal = (name: NodeJS.Signals): void => {
    const code = 128 + constants.signals[name]
    // Under npm one Ctrl-C arrives twice, so only a later one means "at once".
    if (performance.now() > first + SECOND) { process.exit(code) }
    first = Math.min(first, performance.now())
    controller.abort(code)
  }
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal)
  return controller.signal
}

/** Whoever runs a command beside the hub may not expect the policy to hold for it. */
function advised (err: unknown, { name }: Agent): unknown {
  const denial = err as Partial<ReachError> | undefined
  if (name === COMMAND_NAME && denial?.details?.reason === 'policy') { denial.message += ' A command is a member too: give it an --invite whose name or role is allowed.' }
  return err
}

/** Makes a commander action of `work`. All that is slow to load is loaded here, once a command really runs. */
export function action<Flags = object> (work: (invocation: Invocation<Flags>) => Promise<void>): (this: Command) => Promise<void> {
  return async function () {
    const interrupted = watchSignals()
    const [{ Output }, { loadSettings }] = await Promise.all([import('./output.ts'), import('./settings/load.ts')])
    const flags = this.optsWithGlobals()
    const settings = await loadSettings(flags, this.options.map(option => option.attributeName()), process.env, this.name())
    const output = new Output(process.stdout, flags.json === true)
    const signal = AbortSignal.any([interrupted, output.closed])
    const hub = async (): Promise<HubClient> => (await import('./hub-client.ts')).findHub(settings, signal)
    const logger = async (): Promise<Logger> => (await import('./logger.ts')).commandLogger(settings, output)
    const asMember = async <T>(use: (agent: Agent) => Promise<T>): Promise<T> => {
      const agent = await (await import('./join.ts')).join(settings, flags.invite !== undefined, hub)
      return use(agent).catch((err: unknown) => { throw advised(err, agent) }).finally(async () => agent.stop())
    }
    try {
      await work({ args: this.args, flags: flags as Flags, settings, output, interrupted, signal, hub, logger, asMember })
    } catch (err) {
      if (!signal.aborted) { throw err }
      process.exitCode = interrupted.aborted ? interrupted.reason : 0
    }
    output.check()
  }
}

/** For a command that stays up. The signal may have come while it was starting. */
export async function untilAborted (signal: AbortSignal): Promise<void> {
  if (!signal.aborted) { await once(signal, 'abort') }
}
