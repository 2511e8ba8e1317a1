import { z } from 'zod'
import { hubOptions, startHub } from '../bootstrap/start-hub.ts'
import { agentOptions } from '../node/agent-options.ts'
import { callback, checkSettings } from '../node/options.ts'
import { startAgent } from '../node/start-agent.ts'
import { MINUTE } from '../protocols/limits.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { SimFaults } from './faults.ts'
import { Referee } from './invariants/referee.ts'
import { SeededRandom } from './seeded-random.ts'
import { digestOf } from './trace.ts'
import { windDown } from './wind-down.ts'
import type { Node, Program, Sim, SimAgentOptions, SimHubOptions } from './interface.ts'
import type { Place } from './network/internet.ts'
import type { Traffic } from './network/socket.ts'
import type { TraceEntry, TraceEvents } from './trace.ts'
import type { SimNode, World } from './world.ts'
import type { Hub, InviteOptions } from '../bootstrap/interface.ts'
import type { Agent } from '../node/interface.ts'
import type { Platform } from '../node/platform/platform.ts'
import type { Events } from '../protocols/events.ts'

const place = { host: z.string().optional(), nat: z.enum(['cone', 'symmetric']).optional(), lan: z.string().optional() }
const simHubOptions = hubOptions.safeExtend(place)
const simAgentOptions = agentOptions.safeExtend({ ...place, tenant: z.string().optional(), roles: z.array(z.string()).optional(), setup: callback().optional() })
const duration = z.number().nonnegative()

/** A thin front on a run. */
export class Simulation extends SimFaults implements Sim {
  readonly random: SeededRandom
  private readonly referee: Referee
  private readonly namesakes = new Map<string, number>()
  private firstHub?: Promise<unknown>
  private stopped?: Promise<void>

  constructor (world: World) {
    super(world)
    this.random = new SeededRandom(world.seed, 'scenario')
    this.referee = new Referee(world)
  }

  get seed (): number { return this.world.seed }
  get now (): number { return this.world.agenda.now }
  get trace (): readonly TraceEntry[] { return this.world.trace }
  get digest (): string { return digestOf(this.world.trace) }

  async hub (given: SimHubOptions = {}): Promise<Hub> {
    checkSettings(simHubOptions, given, 'sim.hub')
    const { host, nat, lan, ...options } = given
    const started = this.add('hub', { host, nat, lan }, { kind: 'hub', options: {}, start: async (platform, events) => startHub({ ...options, http: false }, platform, events) })
    this.firstHub ??= started.catch(() => {})
    return await started as Hub
  }

  async agent<Map> (given: SimAgentOptions<Map>): Promise<Agent<Map>> {
    checkSettings(simAgentOptions, given, 'sim.agent')
    const { host, nat, lan, tenant, roles, setup, ...rest } = given
    const options = { ...rest, invite: 'invite' in rest ? rest.invite : await this.invite({ tenant, roles }) }
    const start: SimNode['start'] = async (platform, events) => startAgent(options, platform, events)
    return await this.add(options.name, { host, nat, lan }, { kind: 'agent', options, start, setup: setup as SimNode['setup'] }) as unknown as Agent<Map>
  }

  async program<Started extends Program> (name: string, start: (platform: Platform, events: Events) => Promise<Started>, where: Place = {}): Promise<Started> {
    return await this.add(name, where, { kind: 'program', options: {}, start }) as Started
  }

  advance (ms: number): Promise<void> {
    this.checkRunning()
    return this.world.waits.advance(checkSettings(duration, ms, 'advance'))
  }

  async until (holds: () => boolean | Promise<boolean>, ms = MINUTE): Promise<void> {
    const began = this.now
    while (!await holds()) {
      const waited = this.now - began
      if (waited >= ms) { throw new Error(`this did not come true within ${ms} ms: ${String(holds)}`) }
      await this.advance(Math.min(ms - waited, Math.ceil(1 + waited / 20)))
    }
  }

  events<Name extends keyof TraceEvents> (name: Name, node?: Node): Array<TraceEntry<Name>> {
    const label = node === undefined ? undefined : this.life(node).node.label
    return this.trace.filter(entry => entry.event === name && entry.node === (label ?? entry.node)) as unknown as Array<TraceEntry<Name>>
  }

  traffic (node: Node): Traffic {
    return { ...this.life(node).traffic }
  }

  async stop (): Promise<void> {
    return (this.stopped ??= windDown(this.world, this.referee))
  }

  async [Symbol.asyncDispose] (): Promise<void> {
    return this.stop()
  }

  private async add (name: string, where: Place, parts: Pick<SimNode, 'kind' | 'options' | 'start' | 'setup'>): Promise<Program> {
    const number = (this.namesakes.get(name) ?? 0) + 1
    this.namesakes.set(name, number)
    const node = { ...parts, label: number === 1 ? name : `${name}#${number}`, host: this.world.internet.host(where), lives: [] }
    this.world.nodes.push(node)
    return this.boot(node)
  }

  private async invite (options: InviteOptions): Promise<string> {
    await (this.firstHub ?? this.hub())
    const hub = this.world.nodes.flatMap(({ kind, lives }) => kind === 'hub' ? lives.slice(-1) : []).find(({ state, process }) => state === 'running' && process.state === 'running')
    if (hub === undefined) { throw new ReachError('UNREACHABLE', 'no hub is running, so a new agent cannot be invited. Restart one, or pass an invite that was made earlier.') }
    return (hub.handle as Hub).invite(options)
  }
}
