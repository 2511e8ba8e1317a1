import { SECOND } from '../../../protocols/limits.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import { Shares } from '../core/shares.ts'
import type { Events } from '../../../protocols/events.ts'
import type { Agent } from '../../index.ts'
import type { Caller } from '../core/caller.ts'

const MAX_GUESTS = 64
/** Long enough to tell callers that their calls were cut off. */
const GRACE = SECOND

export type StartGuest = (caller: string, name: string, invite: string) => Promise<Agent>

/** The agents that the gateway runs for clients that brought an invite. */
export class Guests {
  private readonly shares: Shares
  private readonly stopping = new Set<{ name: string, done: Promise<void> }>()

  constructor (private readonly start: StartGuest, events: Events) {
    this.shares = new Shares(MAX_GUESTS, 'agents for clients', 'gateway guests', events)
  }

  async admit (caller: Caller, name: string, invite: string): Promise<Agent> {
    caller.rights.check('join', name)
    if (invite.trim() === '') { throw new ReachError('INVALID_CONFIG', 'to join as an agent of its own, a client needs an invite, from `reach invite`.') }
    this.shares.take(caller)
    try {
      // A client that comes straight back gets its own key again, and not a replica's.
      await Promise.allSettled([...this.stopping].filter(other => other.name === name).map(async ({ done }) => done))
      return await this.start(caller.id, name, invite)
    } catch (err) {
      this.shares.give(caller)
      throw err
    }
  }

  async release (caller: Caller, agent: Agent): Promise<void> {
    const stopping = { name: agent.name, done: agent.stop({ grace: GRACE }) }
    this.stopping.add(stopping)
    await stopping.done.finally(() => {
      this.stopping.delete(stopping)
      this.shares.give(caller)
    })
  }
}
