import { admitsTenant } from '../protocols/card.ts'
import { every } from '../protocols/clock.ts'
import { SECOND } from '../protocols/limits.ts'
import { ABSENT, COLLECT, DEPOSIT, RECALL, RING } from '../protocols/mailbox.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import { Mailbox } from './mailbox.ts'
import type { Directory } from './directory.ts'
import type { Database } from '../node/database.ts'
import type { Member } from '../node/member/member.ts'
import type { Clock, Timer } from '../protocols/clock.ts'
import type { Events } from '../protocols/events.ts'
import type { Credential } from '../protocols/membership/credential.ts'

/** A member that is online and has not collected its letters is rung this often. */
const RING_AGAIN = 5 * SECOND
const MAX_ABSENT = 32

export interface MailboxServiceParts {
  database: Database
  clock: Clock
  events: Events
  member: Member
  directory: Directory
}

/** The hub's end of the mailbox protocol. It rings a member that has letters, so that none needs to ask. */
export class MailboxService {
  private readonly mailbox: Mailbox

  constructor (private readonly parts: MailboxServiceParts) {
    const { database, clock, events, member: { services }, directory } = parts
    const mailbox = this.mailbox = new Mailbox(database, clock, events)
    services.provide(DEPOSIT, ({ to, letters }, from) => {
      this.checkRecipient(to, from)
      mailbox.deposit(from.id, to, letters)
      this.ring(to)
    })
    services.provide(RECALL, ({ to, letters }, from) => mailbox.recall(from.id, to, letters))
    services.provide(COLLECT, ({ done }, from) => mailbox.collect(from.id, done))
    services.provideToHubs(RING, ring => {
      services.request(ring.to, RING, ring).catch(() => {})
    })
    services.provide(ABSENT, (interest, from) => directory.catalog.absent(interest, from.tenant).slice(0, MAX_ABSENT).map(({ card }) => card.signed))
  }

  start (): Timer {
    const { clock, events } = this.parts
    events.on('member', ({ id, state }) => { if (state === 'online' && this.mailbox.holdsFor(id)) { this.ring(id) } })
    return every(clock, RING_AGAIN, () => {
      try {
        for (const id of this.mailbox.recipients) { this.ring(id) }
        this.mailbox.prune()
      } catch (err) {
        events.emit('warning', { code: 'UNAVAILABLE', message: `the hub cannot tidy its mailbox: ${messageOf(err)}` })
      }
    })
  }

  /** Tasks go to a provider that admits the writer's tenant, and results come back from one. */
  private checkRecipient (to: string, from: Credential): void {
    const { entries } = this.parts.directory
    const [recipient, writer] = [entries.get(to)?.card, entries.get(from.id)?.card]
    if (recipient === undefined) { throw new ReachError('UNREACHABLE', `the hub has not seen ${to} in the last 3 days, and keeps no letter for it.`) }
    if (!admitsTenant(recipient.credential, recipient.allowedTenants, from.tenant) && !admitsTenant(from, writer?.allowedTenants ?? [], recipient.credential.tenant)) {
      this.parts.events.refuse('tenant', from.id)
      throw new ReachError('DENIED', `${to} takes no letter from tenant "${from.tenant}".`)
    }
  }

  /** A member that is joined to another hub is rung through that one. A ring that is lost is repeated. */
  private ring (to: string): void {
    const { member, directory } = this.parts
    const entry = directory.entries.get(to)
    if (entry?.presence === 'online') { member.services.request(entry.hub === member.id ? to : entry.hub, RING, { hub: member.id, to }).catch(() => {}) }
  }
}
