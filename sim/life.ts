import { ReachError } from '../protocols/reach-error.ts'
import { handle } from './handle.ts'
import { SeededRandom } from './seeded-random.ts'
import { Process, scopes } from './time/process.ts'
import { TracedEvents } from './trace.ts'
import type { Use } from './handle.ts'
import type { Program } from './interface.ts'
import type { Traffic } from './network/socket.ts'
import type { SimNode, World } from './world.ts'
import type { ProvideOptions } from '../node/interface.ts'
import type { Platform } from '../node/platform/platform.ts'
import type { EventMap } from '../protocols/events.ts'

/** One start of an agent or a hub, up to its stop or crash. */
export class Life {
  state: 'starting' | 'running' | 'stopping' | 'stopped' | 'crashed' = 'starting'
  /** What the test holds. */
  handle?: Program
  readonly process: Process
  readonly traffic: Traffic = { bytes: 0, writes: 0 }
  /** What the test has asked it to provide, and has not withdrawn. */
  readonly provided = new Map<string, ProvideOptions>()
  readonly withdrawn = new Set<string>()
  private readonly stream: string

  constructor (private readonly world: World, readonly node: SimNode) {
    this.stream = `${node.label}/${node.lives.push(this)}`
    this.process = new Process({ agenda: world.agenda, random: new SeededRandom(world.seed, `${this.stream}/globals`), skew: () => world.dateShift + node.host.skew })
  }

  get isUp (): boolean {
    return this.state !== 'stopped' && this.state !== 'crashed'
  }

  async start (): Promise<Program> {
    const { world, node, process, traffic } = this
    const { host, label } = node
    const platform: Platform = {
      clock: process,
      random: new SeededRandom(world.seed, this.stream),
      network: world.internet.networkOf({ host, process, traffic }),
      storage: host.disk.storageOf(process),
      env: {},
      isSimulated: true
    }
    const events = new TracedEvents((name, event) => { if (process.state !== 'dead') { world.record<keyof EventMap>(name, event, this) } })
    const started = await world.waits.track(`the start of ${label}`, scopes.run(process.product, node.start, platform, events), process).catch(err => {
      this.end('stopped')
      throw err
    })
    this.state = 'running'
    node.id = started.id
    this.handle = handle(started, { label, process, waits: world.waits, death: () => this.death(), used: (use, result, by) => { this.note(use, result, by) } })
    world.handles.set(this.handle, node)
    world.record('started', { id: started.id }, this)
    return this.handle
  }

  crash (): void {
    this.end('crashed')
    this.world.waits.fail(this.death() as Error, this.process)
  }

  /** Takes away its timers, sockets and locks. */
  kill (): void {
    this.process.kill()
    this.node.host.reap(this.process)
  }

  private end (state: 'stopped' | 'crashed'): void {
    if (this.isUp) { this.state = state }
    if (state === 'crashed') { this.kill() } else { this.process.resume() }
  }

  private death (): Error | undefined {
    if (this.state === 'crashed') { return new ReachError('STOPPED', `"${this.node.label}" has crashed. Use what sim.restart() resolves to.`) }
    return this.world.isOver ? new ReachError('STOPPED', 'the simulation has stopped.') : undefined
  }

  /** Keeps up with what the test asks for, so that the invariants can hold the product to it. */
  private note ({ method, values }: Use, result: Promise<unknown>, by?: Use): void {
    const name = String((method === 'provide' ? values : by?.values ?? values)[0])
    if (method === 'provide' && !this.provided.has(name)) {
      // A copy, since it stands for this one provision, and replicas may share their options.
      this.provided.set(name, typeof values[1] === 'object' ? { ...values[1] } : {})
      this.withdrawn.delete(name)
      result.catch(() => this.provided.delete(name))
    } else if (method === 'withdraw') {
      this.provided.delete(name)
      this.withdrawn.add(name)
    } else if ((method === 'stop' || method === Symbol.asyncDispose) && by === undefined && this.state === 'running') {
      this.state = 'stopping'
      result.then(() => {
        this.end('stopped')
        this.world.record('stopped', this.traffic, this)
      }, () => { this.state = 'running' })
    }
  }
}
