import { messageOf } from '../protocols/reach-error.ts'
import { Internet } from './network/internet.ts'
import { SeededRandom } from './seeded-random.ts'
import { Agenda } from './time/agenda.ts'
import { Driver } from './time/driver.ts'
import { Process, START_DATE } from './time/process.ts'
import { takeOver } from './time/takeover.ts'
import { Waits } from './time/waits.ts'
import type { Program } from './interface.ts'
import type { Life } from './life.ts'
import type { Host } from './network/host.ts'
import type { TraceEntry, TraceEvents } from './trace.ts'
import type { AgentOptions } from '../node/interface.ts'
import type { Platform } from '../node/platform/platform.ts'
import type { Events } from '../protocols/events.ts'

const PENDING_SHOWN = 10

/** An agent or a hub, across its restarts. */
export interface SimNode {
  kind: 'agent' | 'hub' | 'program'
  label: string
  host: Host
  /** Its peer id, once it has started. */
  id?: string
  options: Partial<AgentOptions>
  lives: Life[]
  start(platform: Platform, events: Events): Promise<Program>
  /** The user's code, run after each start. */
  setup?(started: Program): unknown
}

export interface WorldOptions {
  seed: number
  patience: number
  /** The command that repeats this run. */
  repeat: string
  /** When it starts, in milliseconds since 1970. Default: the same date for every run. */
  date?: number
}

/** A run that went wrong. Its message ends with how to repeat it. */
export class SimFailure extends Error {
  override readonly name = 'SimFailure'

  constructor (readonly reason: string, { seed, repeat }: WorldOptions, cause?: unknown) {
    super(`${reason}\nSeed ${seed}. Repeat it with: ${repeat}`, cause === undefined ? undefined : { cause })
  }
}

/** All that one run holds: its time, network, nodes and trace. */
export class World {
  readonly seed: number
  readonly dateShift: number
  readonly agenda = new Agenda()
  readonly waits: Waits
  readonly internet: Internet
  readonly nodes: SimNode[] = []
  readonly handles = new WeakMap<object, SimNode>()
  readonly trace: TraceEntry[] = []
  readonly observers: Array<(entry: TraceEntry, life?: Life) => void> = []
  /** The first thing that went wrong. */
  failure?: SimFailure
  isOver = false
  private readonly test: Process
  private readonly driver: Driver
  private readonly giveBack: () => void

  constructor (private readonly options: WorldOptions) {
    const { agenda } = this
    const seed = this.seed = options.seed
    this.dateShift = (options.date ?? START_DATE) - START_DATE
    this.waits = new Waits(agenda, options.patience)
    this.internet = new Internet(agenda, new SeededRandom(seed, 'network'))
    this.test = new Process({ agenda, random: new SeededRandom(seed, 'test'), skew: () => this.dateShift })
    this.driver = new Driver(agenda, this.waits, {
      threw: err => { this.abort(`a callback threw: ${messageOf(err)}`, err) },
      stuck: () => { this.abort(this.describeStandstill()) },
      abandoned: () => { process.emitWarning(new SimFailure(`${this.describeStandstill()} Is sim.stop() missing?`, options)) }
    })
    this.giveBack = takeOver(this.test.user)
  }

  /** The latest start of each node. */
  get lives (): Life[] {
    return this.nodes.flatMap(({ lives }) => lives.slice(-1))
  }

  record<Name extends keyof TraceEvents> (event: Name, fields: TraceEvents[Name], life?: Life): void {
    const head = { at: this.agenda.now, node: life?.node.label ?? '', event }
    const entry = { ...head, ...fields, ...head } as TraceEntry
    this.trace.push(entry)
    for (const observe of this.observers) { observe(entry, life) }
  }

  /** Notes a failure, which `stop` will throw. */
  fail (reason: string, cause?: unknown): SimFailure {
    return (this.failure ??= new SimFailure(reason, this.options, cause))
  }

  /** Fails the run, and all that the test is awaiting. */
  abort (reason: string, cause?: unknown): void {
    this.waits.fail(this.fail(reason, cause))
  }

  close (): void {
    this.isOver = true
    for (const life of this.nodes.flatMap(({ lives }) => lives)) { life.kill() }
    for (const { disk } of this.internet.hosts) { disk.close() }
    this.test.kill()
    this.driver.close()
    this.giveBack()
  }

  private describeStandstill (): string {
    const paused = this.lives.filter(({ process }) => process.state === 'paused').map(({ node }) => `${node.label} is paused`)
    const pending = [...this.waits.pending, ...paused]
    const more = pending.length > PENDING_SHOWN ? `, and ${pending.length - PENDING_SHOWN} more` : ''
    const list = pending.length === 0 ? 'nothing that the simulator knows of' : pending.slice(0, PENDING_SHOWN).join(', ') + more
    return `the run made no progress within its patience of ${this.options.patience} ms of virtual time. Pending: ${list}. If it only needs longer, raise \`patience\`.`
  }
}
