import { addressList } from '../../protocols/address.ts'
import { openCard } from '../../protocols/card.ts'
import { WHERE_IS } from '../../protocols/diagnosis.ts'
import { toFailure } from '../../protocols/failure.ts'
import { SECOND } from '../../protocols/limits.ts'
import { ReachError, codeOf } from '../../protocols/reach-error.ts'
import { BoundedMap } from '../bounded-map.ts'
import type { Service } from '../../protocols/call/service.ts'
import type { Trust } from '../../protocols/membership/trust.ts'
import type { ErrorCode } from '../../protocols/reach-error.ts'
import type { Ownership } from '../../protocols/session.ts'
import type { Member } from '../member/member.ts'
import type { Whereabouts } from '../paths/ways.ts'
import type { z } from 'zod'

const MAX_OWNERS = 4096
const REQUEST = { timeout: 10 * SECOND, priority: 'normal' } as const
/** The request was sent, and no answer came. */
const UNANSWERED = new Set<ErrorCode>(['TIMEOUT', 'OUTCOME_UNKNOWN', 'CANCELLED'])

export interface OwnersParts {
  member: Member
  trust: Trust
  hub(): string | undefined
}

/** Carries requests to the agents that own sessions. */
export class Owners {
  private readonly addresses = new BoundedMap<string, string[]>(MAX_OWNERS)

  constructor (private readonly parts: OwnersParts) {}

  /** Throws `UNAVAILABLE` if the owner is away. `details.mayHaveRun` then says whether it could have got the request. */
  async request<Request extends z.ZodType, Reply extends z.ZodType> (owner: Ownership, service: Service<Request, Reply>, request: z.input<Request>): Promise<z.output<Reply>> {
    const { member } = this.parts
    const send = async (): Promise<z.output<Reply>> => member.services.request(owner.id, service, request, REQUEST)
    try {
      this.addresses.set(owner.id, this.addresses.get(owner.id) ?? owner.at)
      return await send().catch(async err => {
        if (codeOf(err) !== 'UNREACHABLE') { throw err }
        await this.lookUp(owner)
        return send()
      })
    } catch (cause) {
      if (member.stopped.aborted) { throw new ReachError('STOPPED', 'this agent has stopped.') }
      const { code, message } = toFailure(cause, 'UNREACHABLE')
      const mayHaveRun = UNANSWERED.has(code)
      if (!mayHaveRun && code !== 'UNREACHABLE' && code !== 'STOPPED') { throw new ReachError(code, message, { cause }) }
      const what = mayHaveRun ? 'stopped answering, so a write may or may not be stored' : 'cannot be reached, and nothing was written'
      throw new ReachError('UNAVAILABLE', `the session's owner, ${owner.id}, ${what}. The session is there again when that agent is.`, { retryable: !mayHaveRun, cause, details: { owner: owner.id, mayHaveRun } })
    }
  }

  /** Where an owner that no card tells of was last said to be. */
  locate (peer: string): Whereabouts | undefined {
    const at = this.addresses.get(peer)
    return at && { kind: 'agent', name: peer, addresses: addressList.parse(at) }
  }

  /** An owner that has restarted may listen elsewhere. A hub knows where, and with no hub its latest call does. */
  private async lookUp (owner: Ownership): Promise<void> {
    const { member, trust } = this.parts
    const hub = this.parts.hub()
    const found = hub === undefined ? undefined : await member.services.request(hub, WHERE_IS, { agent: owner.id }).catch(() => undefined)
    const card = found?.cards.at(0)
    const at = card === undefined ? owner.at : openCard(card, trust).addresses
    if (at.length > 0) { this.addresses.set(owner.id, at) }
  }
}
