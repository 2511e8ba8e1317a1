import '../../protocols/polyfill.ts'
import { existsSync } from 'node:fs'
import { isAbsolute, normalize, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { quote } from '../../protocols/field-path.ts'
import { CALL_TIMEOUT, DAY, MINUTE } from '../../protocols/limits.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { Simulation } from '../simulation.ts'
import { World } from '../world.ts'
import { Episode } from './episode.ts'
import { EPISODE } from './player.ts'
import { readRecording } from './recording.ts'
import { Stage } from './stage.ts'
import type { Replayed } from './episode.ts'
import type { Received, Recording } from './recording.ts'
import type { Agent } from '../../node/interface.ts'
import type { CapabilityMap } from '../../node/schema-types.ts'

/** The virtual time that a program has to start in, before the first thing that it is fed. */
const START_TIME = MINUTE

export interface ReplayOptions {
  /** The module that makes the agent. Default: the one that was recorded, if it is under the working folder. */
  program?: string
  /** In milliseconds since 1970. */
  since?: number
  until?: number
  /** A trace's id, or its start. */
  trace?: string
  signal?: AbortSignal
  onImport?(program: string): void
}

export interface ReplayResult {
  agent: string
  program: string
  /** Lines of the recording that could not be read. */
  unreadable: number
  replayed: Replayed[]
}

function choose ({ received }: Recording, { since = -Infinity, until = Infinity, trace }: ReplayOptions): Received[] {
  const chosen = received.filter(({ at, traceId }) => at >= since && at <= until && (trace === undefined || traceId?.startsWith(trace.toLowerCase()) === true))
  if (chosen.length > 0) { return chosen }
  const [first, last] = [received[0], received.at(-1)].map(each => new Date(each?.at ?? 0).toISOString())
  throw new ReachError('INVALID_INPUT', received.length === 0 ? 'the agent received nothing while it was recorded.' : `nothing in the recording fits. It holds ${received.length} calls and messages, from ${first} to ${last}.`)
}

/** A recording is data, so it chooses no code to run from elsewhere on the machine. */
function programOf ({ start: { program: recorded } }: Recording, given?: string): string {
  const isOurs = recorded !== undefined && !isAbsolute(recorded) && !normalize(recorded).startsWith('..')
  const program = given ?? (isOurs ? recorded : undefined)
  if (program !== undefined && existsSync(program)) { return program }
  throw new ReachError('INVALID_CONFIG', `${program === undefined ? 'the recorded program is not under this folder' : `there is no program ${quote(program)}`}. Name the module that makes the agent: reach replay FILE PROGRAM.`)
}

function feed (episode: Episode, feeder: Agent, stage: Stage): AsyncIterable<unknown> {
  const { id, name, topic, from, traceId, input, context } = episode.received
  const data = episode.read(input)
  if (topic === undefined) { return feeder.stream(name, data, { to: stage.agentUnderTest?.id, timeout: episode.timeout, metadata: { [EPISODE]: id } }) }
  return (async function * () {
    const listener = stage.player.listeners.get(name)
    if (listener === undefined) { throw new ReachError('NO_PROVIDER', `this build does not subscribe to "${name}".`) }
    const hung = sleep(episode.timeout).then(() => { throw new ReachError('TIMEOUT', 'the listener did not end.') })
    await Promise.race([hung, listener(data, { topic, from, traceId, ...episode.read(context ?? {}) as object }, episode)])
    yield undefined
  })()
}

/** Runs a program in the simulator, feeds its agent what was recorded at the recorded times, and compares what it does. Use it once in a process. */
export async function replay (file: string, options: ReplayOptions = {}): Promise<ReplayResult> {
  const recording = readRecording(file)
  const [chosen, program] = [choose(recording, options), programOf(recording, options.program)]
  const episodes = new Map(chosen.map(received => [received.id, new Episode(received)]))
  const date = chosen[0].at - START_TIME
  const world = new World({ seed: 1, patience: 2 * DAY, repeat: 'the same command', date })
  const sim = new Simulation(world)
  const failed = (cause: unknown): void => { world.waits.fail(new ReachError('HANDLER_FAILED', `${program} threw: ${messageOf(cause)}`, { cause })) }
  options.signal?.addEventListener('abort', () => { world.abort('the replay was interrupted.') })
  process.on('unhandledRejection', failed).on('uncaughtException', failed)
  try {
    const stage = new Stage(sim, await sim.hub(), recording, episodes)
    const feeder = await sim.agent<CapabilityMap>({ name: 'replay', tenant: recording.start.tenant })
    options.onImport?.(program)
    // Its top level may never end.
    import(pathToFileURL(resolve(program)).href).catch(failed)
    await sim.advance(Math.max(0, START_TIME - sim.now))
    if (stage.agentUnderTest === undefined) {
      throw new ReachError('INVALID_CONFIG', `${program} made no agent named "${recording.start.agent}"${stage.names.size === 0 ? '' : `, only ${[...stage.names].map(quote).join(', ')}`}. It must do so when it is imported.`)
    }
    const judged: Array<Promise<void>> = []
    for (const episode of [...episodes.values()].filter(({ skipped }) => skipped === undefined)) {
      await sim.advance(Math.max(0, episode.received.at - date - sim.now))
      if (stage.isExposed(episode.received)) {
        episode.skipped = 'the build has no handler for it, and a replay does not call what is exposed'
      } else {
        judged.push(episode.judge(() => feed(episode, feeder, stage)))
      }
    }
    await world.waits.track('the replay', Promise.all(judged))
    // A handler may go on calling after it has answered.
    await sim.until(() => [...episodes.values()].every(({ unmade, skipped }) => unmade.length === 0 || skipped !== undefined), CALL_TIMEOUT).catch(() => {})
  } finally {
    process.off('unhandledRejection', failed).off('uncaughtException', failed)
    world.close()
  }
  return { agent: recording.start.agent, program, unreadable: recording.unreadable, replayed: [...episodes.values()].map(({ result }) => result) }
}
