import { z } from 'zod'
import { checkSettings, settings } from '../node/options.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { Life } from './life.ts'
import { scopes } from './time/process.ts'
import type { Faults, Node, Nodes, Program } from './interface.ts'
import type { Host } from './network/host.ts'
import type { LinkQuality } from './network/links.ts'
import type { FaultKind } from './trace.ts'
import type { SimNode, World } from './world.ts'

const linkQuality = settings({
  latency: z.number().nonnegative().optional(),
  jitter: z.number().nonnegative().optional(),
  loss: z.number().min(0).max(1).optional(),
  bandwidth: z.number().positive().or(z.literal(Infinity)).optional()
})

const partitionOptions = settings({ oneWay: z.boolean().default(false) })

/** What can be done to a run's nodes and network. Each fault goes into the trace. */
export class SimFaults implements Faults {
  constructor (protected readonly world: World) {}

  partition (a: Nodes, b?: Nodes, options: { oneWay?: boolean } = {}): void {
    const { oneWay } = checkSettings(partitionOptions, options, 'partition')
    this.world.internet.links.partitions.push({ from: new Set(this.hosts(a)), to: b === undefined ? undefined : new Set(this.hosts(b)), oneWay })
    this.note('partition', `${this.names(a)} ${oneWay ? 'to' : 'and'} ${this.names(b)}`)
  }

  heal (a?: Nodes, b?: Nodes): void {
    const { links } = this.world.internet
    if (a === undefined) { links.partitions = [] } else { links.heal(this.hosts(a), b === undefined ? undefined : this.hosts(b)) }
    this.note('heal', a === undefined ? 'all' : `${this.names(a)} and ${this.names(b)}`)
  }

  cut (a: Nodes, b?: Nodes): void {
    const far = b === undefined ? undefined : this.hosts(b)
    for (const socket of this.hosts(a).flatMap(host => host.openSockets)) {
      if (socket.peer !== undefined && far?.includes(socket.peer.owner.host) !== false) { socket.reset('ECONNRESET') }
    }
    this.note('cut', `${this.names(a)} and ${this.names(b)}`)
  }

  link (a: Nodes | Partial<LinkQuality>, b?: Nodes, quality?: Partial<LinkQuality>): void {
    const { links } = this.world.internet
    const given = Object.entries(checkSettings(linkQuality, b === undefined ? a : quality, 'link')).filter(([, value]) => value !== undefined)
    const change = Object.fromEntries(given)
    if (b === undefined) { links.changeAll(change) }
    for (const far of b === undefined ? [] : this.hosts(b)) {
      for (const near of this.hosts(a as Nodes)) {
        links.change(near, far, change)
        links.change(far, near, change)
      }
    }
    this.note('link', `${b === undefined ? 'all' : `${this.names(a as Nodes)} and ${this.names(b)}`}: ${given.map(entry => entry.join(' ')).join(', ')}`)
  }

  crash (node: Node): void {
    const life = this.life(node)
    if (!life.isUp) { return }
    this.note('crash', life.node.label, life)
    life.crash()
  }

  async restart<Started extends Node> (node: Started): Promise<Started> {
    this.crash(node)
    const life = this.life(node)
    this.note('restart', life.node.label, life)
    return await this.boot(life.node) as Node as Started
  }

  pause (node: Node): void {
    const life = this.life(node)
    if (life.isUp) { life.process.pause() }
    this.note('pause', life.node.label, life)
  }

  resume (node: Node): void {
    const life = this.life(node)
    life.process.resume()
    this.note('resume', life.node.label, life)
  }

  skew (node: Node, ms: number): void {
    const life = this.life(node)
    life.node.host.skew = checkSettings(z.number(), ms, 'skew')
    this.note('skew', `${life.node.label} by ${ms} ms`, life)
  }

  protected async boot (node: SimNode): Promise<Program> {
    this.checkRunning()
    const life = new Life(this.world, node)
    const started = await life.start()
    if (node.setup !== undefined) {
      await this.world.waits.track(`the setup of ${node.label}`, scopes.run(life.process.user, async () => node.setup?.(started)), life.process)
    }
    return started
  }

  protected life (node: Node): Life {
    const life = this.world.handles.get(node)?.lives.at(-1)
    if (life === undefined) { throw new ReachError('INVALID_INPUT', 'that is not an agent or a hub of this simulation. Pass what sim.agent() or sim.hub() resolved to.') }
    return life
  }

  protected checkRunning (): void {
    if (this.world.isOver) { throw new ReachError('STOPPED', 'the simulation has stopped.') }
  }

  private hosts (nodes: Nodes): Host[] {
    return [nodes].flat().map(node => this.life(node).node.host)
  }

  private names (nodes?: Nodes): string {
    return nodes === undefined ? 'all others' : [nodes].flat().map(node => this.life(node).node.label).join(', ')
  }

  private note (kind: FaultKind, detail: string, life?: Life): void {
    this.world.record('fault', { kind, detail }, life)
  }
}
