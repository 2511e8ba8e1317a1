import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'aegir/chai'
import { startAgent } from '../../node/start-agent.ts'
import { shippedScenario } from '../../sim/catalogue.ts'
import { runScenario } from '../../sim/index.ts'
import { SeededRandom } from '../../sim/seeded-random.ts'
import { TracedEvents } from '../../sim/trace.ts'
import { LOOPBACK, TestNetwork } from '../fixtures/network.ts'
import type { Agent } from '../../node/index.ts'
import type { Network, Socket } from '../../node/platform/network.ts'
import type { Node, Sim, SimAgentOptions, TraceEntry } from '../../sim/index.ts'

/** As much of a simulation as these scenarios use, on real sockets and in real time. */
class RealRun {
  readonly random = new SeededRandom(1, 'scenario')
  readonly trace: TraceEntry[] = []
  private readonly dialled = new Map<Node, Socket[]>()

  constructor (private readonly real: TestNetwork) {}

  async agent ({ name, setup }: SimAgentOptions): Promise<Agent> {
    const { platform, hub } = this.real
    const sockets: Socket[] = []
    const network: Network = { ...platform.network, connect: async (to, options) => platform.network.connect(to, options).then(socket => sockets[sockets.push(socket) - 1]) }
    const events = new TracedEvents((event, fields) => this.trace.push({ ...fields, event, node: name, at: 0 } as TraceEntry))
    const agent = await startAgent({ name, listen: LOOPBACK, invite: await hub.invite() }, { ...platform, network }, events)
    this.real.onStop(async () => agent.stop({ grace: 0 }))
    this.dialled.set(agent, sockets)
    await setup?.(agent)
    return agent
  }

  cut (caller: Node): void {
    for (const socket of this.dialled.get(caller) ?? []) { socket.destroy() }
  }

  async advance (ms: number): Promise<void> {
    await sleep(ms)
  }

  events (event: string, agent?: Agent): TraceEntry[] {
    return this.trace.filter(entry => entry.event === event && entry.node === (agent?.name ?? entry.node))
  }
}

function story (trace: readonly TraceEntry[]): string[] {
  return trace.flatMap(entry => entry.event === 'call:end' || entry.event === 'run:end' ? `${entry.node} ${entry.event} ${entry.capability} ${entry.error}` : []).sort()
}

describe('scenarios on real TCP', function () {
  this.timeout(120_000)
  let real: TestNetwork
  beforeEach(() => { real = new TestNetwork() })
  afterEach(async () => real.stop())

  const names = ['lost-reply', 'acked-then-threw', 'crossed-traces', 'night-shift-capabilities']
  names.forEach(name => {
    it(`${name} passes, with the calls and runs that the simulator shows`, async () => {
      const scenario = await shippedScenario(name)
      const simulated = await runScenario(scenario, { name })
      await real.startHub()
      const run = new RealRun(real)

      await scenario.run(run as unknown as Sim, { agents: 3 })

      expect(story(run.trace)).to.deep.equal(story(simulated.trace)).and.not.deep.equal([])
    })
  })
})
