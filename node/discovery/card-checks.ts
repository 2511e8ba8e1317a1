import { isTopicKey } from '../../protocols/broadcast/topic.ts'
import { openCard } from '../../protocols/card.ts'
import { denial } from '../../protocols/membership/trust.ts'
import type { Cache, Roster } from './cache.ts'
import type { Card } from '../../protocols/card.ts'
import type { Events } from '../../protocols/events.ts'
import type { Identity } from '../identity/identity.ts'
import type { Member } from '../member/member.ts'

export interface CheckParts {
  events: Events
  member: Member
  identity: Identity
  cache: Cache
}

/** A card that does not hold up is counted and left out, whoever passed it on. */
export function openChecked ({ cache, identity, events }: CheckParts, id: string, signed: Uint8Array): Card | undefined {
  const cached = cache.known(id)?.card
  try {
    const card = cached?.signed.equals(signed) === true ? cached : openCard(signed, identity.trust)
    if (card.id !== id) { throw denial('stranger', 'the card is another agent\'s.') }
    identity.trust.checkNotVoid(card.credential)
    return card
  } catch {
    events.refuse('card', id)
    return undefined
  }
}

/** A member that only poses as a provider must not end the search for a real one. */
export function counts ({ member }: CheckParts, { credential }: Card, { capability }: Roster): boolean {
  return isTopicKey(capability) || member.policy.current.mayProvide(credential, capability)
}
