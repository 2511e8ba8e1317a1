import assert from 'node:assert/strict'
import { LEASE } from '../../protocols/limits.ts'
import { crowd, hubs, outcomeOf } from '../cast.ts'
import type { Hub } from '../../bootstrap/interface.ts'
import type { Agent } from '../../node/interface.ts'
import type { Node, Sim, SimAgentOptions } from '../interface.ts'

/** One feature's part in a run of `chaos`. */
export interface Activity {
  /** Runs after each start of each agent. */
  setup(agent: Agent): Promise<unknown>
  /** Uses the feature once, and checks what comes back. */
  act(agent: Agent): Promise<void>
  /** Runs when the faults are over, and every agent is back. */
  check?(agents: Agent[]): Promise<void> | void
}

export type Workload = (sim: Sim) => Activity

/** Does harm, waits for `lasting`, and undoes the harm. */
export type Fault = (troupe: Troupe, lasting: () => Promise<void>) => Promise<void>

/** What a fault may excuse. Any other error is a bug. */
const EXCUSED = ['ok', 'NO_PROVIDER', 'UNREACHABLE', 'OVERLOADED', 'UNAVAILABLE', 'TIMEOUT', 'CANCELLED', 'OUTCOME_UNKNOWN', 'STOPPED']

const HIDDEN: Array<Partial<SimAgentOptions>> = [{ nat: 'cone' }, { nat: 'cone', lan: 'office' }, { nat: 'symmetric' }, { listen: [] }]

/** The hubs and the agents of a run of `chaos`, each in its latest start. */
export class Troupe {
  private readonly down = new Set<string>()

  static async gather (sim: Sim, count: number, workloads: Workload[]): Promise<Troupe> {
    const activities = workloads.map(workload => workload(sim))
    const all = await hubs(sim, sim.random.pick([1, 2, 3]))
    const setup = async (agent: Agent): Promise<unknown> => Promise.all(activities.map(async activity => activity.setup(agent)))
    // In half of the runs nobody is public, so that most calls start on the relay.
    const places = sim.random.pick([HIDDEN, [...HIDDEN, ...HIDDEN.map(() => ({}))]])
    return new Troupe(sim, all, await crowd(sim, count, index => ({ name: `agent-${index}`, setup, ...sim.random.pick(places) })), activities)
  }

  private constructor (readonly sim: Sim, readonly hubs: Hub[], readonly agents: Agent[], private readonly activities: Activity[]) {}

  /** An agent or a hub. */
  any (): Agent | Hub {
    return this.sim.random.pick([...this.hubs, ...this.agents])
  }

  /** Two different ones. */
  pair (): [Node, Node] {
    const first = this.any()
    return [first, this.sim.random.pick([...this.hubs, ...this.agents].filter(node => node !== first))]
  }

  /** Takes one out of service with `end`, unless it is out already, and then starts it again. */
  async replace (node: Agent | Hub, end: () => Promise<void>): Promise<void> {
    if (this.down.has(node.id)) { return }
    this.down.add(node.id)
    await end()
    const again = await this.sim.restart(node)
    const kin: Node[] = this.hubs.includes(node as Hub) ? this.hubs : this.agents
    kin[kin.indexOf(node)] = again
    this.down.delete(node.id)
  }

  async act (): Promise<void> {
    const { random } = this.sim
    const work = random.pick(this.activities).act(random.pick(this.agents))
    if (!EXCUSED.includes(await outcomeOf(work))) { await work }
  }

  async check (): Promise<void> {
    const { sim, agents } = this
    sim.heal()
    await sim.advance(LEASE)
    for (const activity of this.activities) { await activity.check?.(agents) }
    await sim.until(() => agents.every(agent => agent.stats().calls + agent.stats().runs === 0), 10 * LEASE)
    assert.deepEqual(this.hubs.map(hub => hub.status().agents.online), this.hubs.map(() => agents.length))
  }
}
