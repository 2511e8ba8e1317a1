import { raceSignal } from 'race-signal'
import { within } from '../protocols/clock.ts'
import { DIAL_TIMEOUT, MINUTE } from '../protocols/limits.ts'
import { ENROLMENT } from '../protocols/membership/enrolment.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import type { Authority } from './authority.ts'
import type { Federation } from './federation.ts'
import type { Roll } from './roll.ts'
import type { Member } from '../node/member/member.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Invite } from '../protocols/membership/invite.ts'

const FIRST_CATCH_UP = 5 * MINUTE

export interface JoinParts {
  authority: Authority
  member: Member
  federation: Federation
  roll: Roll
  clock: Clock
}

/** A hub's first start in a network that exists. It admits nobody until it knows who was revoked, and which names are taken. */
export async function joinNetwork (invite: Invite, { authority, member, federation, roll, clock }: JoinParts): Promise<void> {
  roll.sponsor = invite.issuer
  const connection = await member.paths.connect(invite.issuer)
  if (!authority.isCertified) {
    const { credential } = await within(clock, DIAL_TIMEOUT, member.stopped, async signal => ENROLMENT.ask(connection, { invite: invite.text, name: 'hub' }, signal))
    authority.accept(credential)
  }
  await member.gate.greet(connection)
  await member.trade.level(invite.issuer)
  const cut = new Promise<never>((_resolve, reject) => { connection.addEventListener('close', () => { reject(new Error('the connection closed')) }) })
  cut.catch(() => {})
  await federation.start({
    id: invite.issuer,
    patience: async heard => within(clock, FIRST_CATCH_UP, member.stopped, async signal => raceSignal(Promise.race([heard, cut]), signal)).catch(cause => {
      throw new ReachError('UNREACHABLE', `this hub could not copy the network's directory (${messageOf(cause)}). Start it again with the same invite.`, { cause })
    })
  })
  roll.sponsor = undefined
}
