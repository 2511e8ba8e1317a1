import { AGE, OFFER } from '../../protocols/broadcast/services.ts'
import { MAX_SUBSCRIPTIONS } from '../../protocols/broadcast/topic.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { demand } from './rights.ts'
import { Tuner } from './tuner.ts'
import type { Inbox } from './inbox.ts'
import type { Subscription } from './interface.ts'
import type { TopicParts } from './parts.ts'
import type { CardSubscription } from '../../protocols/broadcast/topic.ts'
import type { Credential } from '../../protocols/membership/credential.ts'

/** The subscribing side: this agent's patterns, on its card and in answer to publishers. */
export class Inlet {
  private readonly tuners = new Map<string, { tuner: Tuner, ready: Promise<void> }>()
  private shown?: Promise<void>

  constructor (private readonly parts: TopicParts) {
    const { services } = parts.member
    services.provide(AGE, (subscription, from) => this.tunerFor(subscription, from)?.age ?? null)
    services.provide(OFFER, async (offer, from) => await this.tunerFor(offer.subscription, from)?.consider(offer, from) ?? null)
  }

  async subscribe (pattern: string, inbox: Inbox): Promise<Subscription> {
    const { rights, identity } = this.parts
    demand(rights.toSubscribe(identity.credential, pattern))
    const { tuner, ready } = this.tuners.get(pattern) ?? this.tune(pattern)
    const unsubscribe = async (): Promise<void> => {
      inbox.close()
      if (!tuner.inboxes.delete(inbox) || tuner.inboxes.size > 0 || !this.tuners.delete(pattern)) { return }
      tuner.close()
      await this.show().catch(() => {})
    }
    tuner.inboxes.add(inbox)
    await ready.catch(async err => {
      await unsubscribe()
      throw err
    })
    return { unsubscribe }
  }

  /** Ends the subscriptions that this agent may no longer have, and tells their listeners. */
  review (): void {
    const { rights, identity } = this.parts
    for (const [pattern, { tuner }] of this.tuners) {
      const denied = rights.toSubscribe(identity.credential, pattern)
      if (denied === undefined) { continue }
      this.tuners.delete(pattern)
      for (const inbox of tuner.inboxes) { inbox.end(denied) }
      tuner.inboxes.clear()
      tuner.close()
      this.show().catch(() => {})
    }
  }

  async close (): Promise<void> {
    if (this.tuners.size === 0) { return }
    for (const { tuner } of this.tuners.values()) { tuner.close() }
    this.tuners.clear()
    await this.show().catch(() => {})
  }

  private tune (pattern: string): { tuner: Tuner, ready: Promise<void> } {
    if (this.tuners.size >= MAX_SUBSCRIPTIONS) {
      throw new ReachError('TOO_LARGE', `an agent subscribes to at most ${MAX_SUBSCRIPTIONS} patterns, so "${pattern}" does not fit. Cover several with a wildcard.`)
    }
    const tuner = new Tuner(pattern, this.parts)
    const tuned = { tuner, ready: this.parts.gossip.start().then(async () => this.show()).then(async () => tuner.start()) }
    this.tuners.set(pattern, tuned)
    return tuned
  }

  /** The changes of one moment go on the card together. */
  private async show (): Promise<void> {
    return (this.shown ??= Promise.resolve().then(async () => {
      this.shown = undefined
      return this.parts.listing.show({ subscriptions: [...this.tuners.values()].map(({ tuner }) => tuner.subscription) })
    }))
  }

  private tunerFor ({ pattern, id }: CardSubscription, from: Credential): Tuner | undefined {
    const denied = this.parts.rights.toTakePart(from)
    if (denied !== undefined) { this.parts.events.refuse('publisher', from.id) }
    demand(denied)
    const tuner = this.tuners.get(pattern)?.tuner
    return tuner?.subscription.id === id ? tuner : undefined
  }
}
