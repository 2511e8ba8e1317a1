import { tapAgent } from '../../node/recording/tap.ts'
import { STAND_IN } from '../../node/stand-in.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { Player } from './player.ts'
import type { Episode } from './episode.ts'
import type { Received, Recording } from './recording.ts'
import type { Hub } from '../../bootstrap/interface.ts'
import type { Exposed } from '../../node/gateways/expose/interface.ts'
import type { Agent, AgentOptions } from '../../node/interface.ts'
import type { StandIn } from '../../node/stand-in.ts'
import type { Sim } from '../interface.ts'

/** Puts the agents and hubs that a program makes into a simulation, and the recorded one behind a `Player`. */
export class Stage implements StandIn {
  readonly player: Player
  /** The first agent with the recorded name. */
  agentUnderTest?: Agent
  readonly names = new Set<string>()
  private hasExposed = false

  constructor (private readonly sim: Sim, private readonly simHub: Hub, private readonly recording: Recording, episodes: Map<string, Episode>) {
    this.player = new Player(episodes, [...recording.unprompted], id => this.agentUnderTest?.session(id))
    // For good: the program may outlive the run, and must not then reach a live network.
    Object.assign(globalThis, { [STAND_IN]: this })
  }

  async agent (given: AgentOptions): Promise<Agent> {
    const { agent: name, tenant } = this.recording.start
    const isUnderTest = given.name === name && !this.names.has(name)
    this.names.add(given.name)
    // Its other options name what is live, such as a network or a database, or else steer calls that the recording answers.
    const agent = await this.sim.agent({ name: given.name, tenant })
    if (!isUnderTest) { return agent }
    this.agentUnderTest = agent
    return tapAgent(agent, this.player)
  }

  async hub (): Promise<Hub> {
    return this.simHub
  }

  async relay (): Promise<never> {
    throw new ReachError('INVALID_CONFIG', 'a replay cannot start a relay, which would join the live network. Replay a module that makes only the agent.')
  }

  exposed (): Exposed {
    this.hasExposed = true
    return { capabilities: [], stop: async () => {}, [Symbol.asyncDispose]: async () => {} }
  }

  /** Only an upstream could say which capabilities are its own, so all that the build lacks are taken to be. */
  isExposed ({ name, topic }: Received): boolean {
    return this.hasExposed && topic === undefined && !this.player.provided.has(name)
  }
}
