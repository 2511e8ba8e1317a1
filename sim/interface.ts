import type { Place } from './network/internet.ts'
import type { LinkQuality } from './network/links.ts'
import type { Traffic } from './network/socket.ts'
import type { Dice } from './seeded-random.ts'
import type { TraceEntry, TraceEvents } from './trace.ts'
import type { Hub, HubOptions, InviteOptions } from '../bootstrap/interface.ts'
import type { Agent, AgentOptions } from '../node/interface.ts'
import type { Platform } from '../node/platform/platform.ts'
import type { CapabilityMap } from '../node/schema-types.ts'
import type { Events } from '../protocols/events.ts'

export interface SimOptions {
  /** Default: `REACH_SIM_SEED`, or else 1. */
  seed?: number
  /** How many virtual milliseconds one wait may last before the run counts as stuck. Default: 2 hours. */
  patience?: number
}

export interface SimAgentOptions<Map = CapabilityMap> extends AgentOptions, Place, Pick<InviteOptions, 'tenant' | 'roles'> {
  /** The agent's program: it runs after each start, restarts included. Put its `provide` calls here. */
  setup?(agent: Agent<Map>): unknown
}

export interface SimHubOptions extends Omit<HubOptions, 'http'>, Place {}

/** An agent or a hub of this run. One from before a restart still names it. */
export interface Node {
  readonly id: string
}

/** Whatever runs in a simulated process. */
export interface Program extends Node {
  stop(options?: { grace?: number }): Promise<void>
}

export type Nodes = Node | readonly Node[]

export interface Faults {
  /** Drops every packet between the hosts of `a` and `b`, in silence, until `heal`. With no `b`, between `a` and all others. `oneWay` drops only those from `a`. */
  partition(a: Nodes, b?: Nodes, options?: { oneWay?: boolean }): void
  /** Ends all partitions, or those of `a`, or those between `a` and `b`. */
  heal(a?: Nodes, b?: Nodes): void
  /** Resets the open connections between `a` and `b`, or all of `a`'s. New ones can be made at once. */
  cut(a: Nodes, b?: Nodes): void
  /** Changes every link, or those between `a` and `b`, both ways. */
  link(quality: Partial<LinkQuality>): void
  link(a: Nodes, b: Nodes, quality: Partial<LinkQuality>): void
  /** Kills its process. Its sockets close, its timers never fire, and its disk stays. */
  crash(node: Node): void
  /** Starts it again from its disk, crashing it first if it is up. Resolves to the new agent or hub. */
  restart<Started extends Node>(node: Started): Promise<Started>
  /** Freezes its process, as a blocked event loop does. Its host still accepts connections and bytes. */
  pause(node: Node): void
  resume(node: Node): void
  /** Sets its host's wall clock `ms` ahead of true time, or behind if negative. */
  skew(node: Node, ms: number): void
}

export interface Sim extends Faults, AsyncDisposable {
  readonly seed: number
  /** Virtual milliseconds since the run began. */
  readonly now: number
  readonly random: Dice
  /** All that has happened, in order. */
  readonly trace: readonly TraceEntry[]
  /** A hash of the trace. */
  readonly digest: string
  hub(options?: SimHubOptions): Promise<Hub>
  /** An ordinary agent, already enrolled. The first starts a hub if there is none. */
  agent<Map extends CapabilityMap<keyof Map> = CapabilityMap>(options: SimAgentOptions<Map>): Promise<Agent<Map>>
  /** Runs other code in a process of its own, with that process's clock, sockets and disk: a peer that breaks the rules, say. */
  program<Started extends Program>(name: string, start: (platform: Platform, events: Events) => Promise<Started>, where?: Place): Promise<Started>
  advance(ms: number): Promise<void>
  /** Moves time on until `holds` is true. Fails if it is not within `ms`. Default: one minute. */
  until(holds: () => boolean | Promise<boolean>, ms?: number): Promise<void>
  /** The trace's entries of one kind, for all nodes or one. */
  events<Name extends keyof TraceEvents>(name: Name, node?: Node): Array<TraceEntry<Name>>
  /** What it has sent since it last started. */
  traffic(node: Node): Traffic
  /** Ends the faults, stops everything, and gives the real clock back. Rejects if an invariant was broken. */
  stop(): Promise<void>
}
