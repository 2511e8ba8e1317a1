import { z } from 'zod'
import { FORWARD } from '../protocols/federation.ts'
import { quote } from '../protocols/field-path.ts'
import { SECOND } from '../protocols/limits.ts'
import { ReachError } from '../protocols/reach-error.ts'
import type { DirectoryService } from './directory-service.ts'
import type { Entry } from './directory.ts'
import type { AgentRef } from './telemetry/interface.ts'
import type { Member } from '../node/member/member.ts'
import type { Service } from '../protocols/call/service.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Events } from '../protocols/events.ts'

/** How long one agent has to answer, and how long all have. */
const [PATIENCE, DEADLINE] = [5 * SECOND, 10 * SECOND]
const AT_ONCE = 64
const MAX_CANVASSES = 32

export interface Whom {
  /** A name or a peer id. */
  agent?: string
  tenant?: string
}

export function isAmong ({ id, name, tenant }: AgentRef, whom: Whom): boolean {
  return [undefined, id, name].includes(whom.agent) && [undefined, tenant].includes(whom.tenant)
}

/** Asks one thing of many live agents, through whichever hub each has joined. */
export class Canvass {
  private underWay = 0

  constructor (private readonly parts: { clock: Clock, events: Events, member: Member, service: DirectoryService }) {
    const { services } = parts.member
    services.provideToHubs(FORWARD, async ({ agent, service: name, request, timeout }) => services.request(agent, { name, request: z.unknown(), reply: z.unknown() }, request, { timeout }))
  }

  online (whom: Whom = {}): Entry[] {
    return [...this.parts.service.directory.entries.values()].filter(({ presence, card: { credential } }) => presence === 'online' && credential.kind === 'agent' && isAmong(credential, whom))
  }

  /** As `online`, but an agent that is named must be there. */
  named (whom: Whom): Entry[] {
    const found = this.online(whom)
    if (whom.agent !== undefined && found.length === 0) { throw new ReachError('NO_PROVIDER', `no agent named ${quote(whom.agent)} is online. \`reach agents list\` shows those that are.`) }
    return found
  }

  async ask<Request extends z.ZodType, Reply extends z.ZodType> ({ hub, card: { id } }: Entry, service: Service<Request, Reply>, request: z.input<Request>, timeout = PATIENCE): Promise<z.output<Reply>> {
    const { services, id: here } = this.parts.member
    if (hub === here) { return services.request(id, service, request, { timeout }) }
    return service.reply.parse(await services.request(hub, FORWARD, { agent: id, service: service.name, request, timeout }, { timeout }))
  }

  /** Hands each answer to `heard` as it comes, so that they need not all be held. Resolves to the agents that gave none in time. */
  async askAll<Request extends z.ZodType, Reply extends z.ZodType> (entries: Entry[], service: Service<Request, Reply>, request: z.input<Request>, heard: (answer: z.output<Reply>, agent: AgentRef) => void): Promise<AgentRef[]> {
    const { clock, events } = this.parts
    if (this.underWay >= MAX_CANVASSES) {
      events.refuse('canvasses')
      throw new ReachError('OVERLOADED', `this hub is already putting ${MAX_CANVASSES} questions to its agents. Try again in a few seconds.`)
    }
    const [left, silent, until] = [[...entries], [] as AgentRef[], clock.monotonic() + DEADLINE]
    this.underWay++
    await Promise.all(Array.from({ length: AT_ONCE }, async () => {
      for (let entry; (entry = left.pop()) !== undefined;) {
        const { id, name, tenant } = entry.card.credential
        const timeout = Math.min(PATIENCE, until - clock.monotonic())
        const answered = timeout > 0 && await this.ask(entry, service, request, timeout).then(answer => ({ answer }), () => false as const)
        if (answered === false) { silent.push({ id, name, tenant }) } else { heard(answered.answer, { id, name, tenant }) }
      }
    })).finally(() => { this.underWay-- })
    return silent
  }

  /** The same for the network's other hubs that are linked to this one. */
  async askHubs<Request extends z.ZodType, Reply extends z.ZodType> (service: Service<Request, Reply>, request: z.input<Request>, heard: (answer: z.output<Reply>, hub: string) => void): Promise<AgentRef[]> {
    const { member: { services }, service: { federation } } = this.parts
    const silent: AgentRef[] = []
    await Promise.all(federation.reports.filter(({ connected }) => connected).map(async ({ id }) => (
      services.request(id, service, request, { timeout: PATIENCE }).then(answer => { heard(answer, id) }, () => silent.push({ id, name: 'hub', tenant: '' }))
    )))
    return silent
  }
}
