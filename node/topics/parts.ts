import type { Bodies } from './bodies.ts'
import type { Gossip } from './gossip.ts'
import type { Listing } from './listing.ts'
import type { Messenger } from './messenger.ts'
import type { Rights } from './rights.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { Random } from '../../protocols/random.ts'
import type { Identity } from '../identity/identity.ts'
import type { Member } from '../member/member.ts'

/** What the publishing and the subscribing side share. */
export interface TopicParts {
  clock: Clock
  random: Random
  events: Events
  identity: Identity
  member: Member
  rights: Rights
  listing: Listing
  messenger: Messenger
  gossip: Gossip
  bodies: Bodies
}
