import { startAgent } from '../node/start-agent.ts'
import { Gossip } from '../node/topics/gossip.ts'
import { Messenger } from '../node/topics/messenger.ts'
import { DEFAULT_TENANT } from '../protocols/names.ts'
import type { Program, Sim } from './interface.ts'
import type { Hub } from '../bootstrap/interface.ts'
import type { Agent } from '../node/interface.ts'
import type { Member } from '../node/member/member.ts'
import type { Parcel } from '../protocols/broadcast/envelope.ts'

/** A member that joins the default tenant's mesh with no subscription, keeps what it overhears, and gossips whatever a scenario gives it. */
export class Meddler implements Program {
  readonly overheard: Parcel[] = []
  readonly id: string

  /** It joins as a relay does, since that hands over the member. */
  static async start (sim: Sim, hub: Hub, pattern: string, tenant = DEFAULT_TENANT): Promise<Meddler> {
    const invite = await hub.invite({ relay: true, tenant })
    return sim.program(`meddler-${tenant}`, async (platform, events) => {
      let member!: Member
      const agent = await startAgent({ name: 'meddler', invite }, platform, events, async given => { member = given })
      const gossip = new Gossip(member, { toTakePart: () => undefined }, events, DEFAULT_TENANT)
      await gossip.start()
      return new Meddler(agent, member, gossip, hub, pattern)
    })
  }

  private constructor (private readonly agent: Agent, readonly member: Member, private readonly gossip: Gossip, private readonly hub: Hub, private readonly pattern: string) {
    this.id = agent.id
    gossip.join(pattern, parcel => {
      this.overheard.push(parcel)
      return 'ignore'
    })
  }

  async link ({ id }: Agent): Promise<void> {
    const addresses = this.hub.agents().find(agent => agent.id === id)?.addresses ?? []
    await this.member.gate.greet(await new Messenger(this.member).connect({ id, addresses }))
    this.gossip.link(id)
  }

  /** Resolves to the peers that it went to. */
  async send (parcel: Parcel): Promise<string[]> {
    return this.gossip.send(this.pattern, parcel)
  }

  async stop (): Promise<void> {
    await this.gossip.stop()
    await this.agent.stop()
  }
}
