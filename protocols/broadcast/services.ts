import { z } from 'zod'
import { addressList } from '../address.ts'
import { service } from '../call/service.ts'
import { MINUTE } from '../limits.ts'
import { peerId, plainName } from '../names.ts'
import { bytes } from '../signing.ts'
import { pieceHash } from './batch.ts'
import { feedId, position } from './envelope.ts'
import { sealingKey } from './sealing.ts'
import { cardSubscription, topicName } from './topic.ts'

export const GOSSIP_PROTOCOL = '/meshsub/1.2.0'
/** How long a subscriber that cannot be reached is still tried, and counted as missing. */
export const ABSENCE = 5 * MINUTE
export const NEIGHBOURS = 3
export const MAX_PUSHED = 64

const contact = z.object({ id: peerId, addresses: addressList })

export type Contact = z.output<typeof contact>

/** How many milliseconds ago `subscribe` resolved. It is owed what was published since. */
const age = z.number().nonnegative()

/** From a subscriber to a publisher: when it subscribes, and when it sees a gap. `seq` is that of a card that lists the subscription. */
export const FOLLOW = service('$topic.follow', z.object({ subscription: cardSubscription, age, seq: z.number(), addresses: addressList }), z.unknown())

/** From a publisher that has found a subscription late. Null if it has ended. */
export const AGE = service('$topic.age', cardSubscription, age.nullable())

/** From a publisher to a subscriber. It hands over keys, repairs gaps, and asks how far the subscriber has got. Null if the subscription has ended. */
export const OFFER = service('$topic.offer', z.object({
  subscription: cardSubscription,
  feed: feedId,
  /** Where a subscriber that does not know this feed starts. */
  start: position,
  /** Before `start` there may have been messages for it, which the publisher has forgotten. */
  late: z.boolean(),
  /** What is before this can no longer be repaired. */
  oldest: position,
  /** What is before this has been sent. */
  head: position,
  keys: z.array(z.tuple([position, sealingKey])).max(1024),
  envelopes: z.array(bytes).max(MAX_PUSHED),
  /** Other subscribers to gossip with. */
  neighbours: z.array(contact).max(NEIGHBOURS)
}), z.object({
  /** It needs no envelope before this. */
  have: position,
  /** What is before this has gone to its listeners, or was reported as missed. */
  done: position,
  /** The end of the last stretch that it missed. */
  missed: position,
  /** Whether other subscribers forward to it. */
  meshed: z.boolean()
}).nullable())

export type Offer = z.output<typeof OFFER.request>
export type Progress = NonNullable<z.output<typeof OFFER.reply>>

/** Asks for a piece of a large body. Asked for the first, the origin may name another `source`, which is none of those that `failed`. */
export const FETCH = service('$topic.fetch', z.object({ hash: pieceHash, failed: z.array(peerId).max(16) }), z.object({
  piece: bytes.optional(),
  source: contact.optional(),
  /** It is fetching that piece itself: ask again. */
  soon: z.boolean().optional()
}))

/** Asks a hub who in the tenant should confirm a broadcast. */
export const ROLL_CALL = service('$topic.roll-call', z.object({ topic: topicName, all: z.boolean() }), z.array(z.object({ id: peerId, name: plainName })))
