import { CHANGED } from '../protocols/directory.ts'
import { LEASE, MiB } from '../protocols/limits.ts'
import { isVisible } from './catalog.ts'
import type { Entry } from './directory.ts'
import type { Ratings } from './ratings.ts'
import type { Member } from '../node/member/member.ts'
import type { Listing } from '../protocols/directory.ts'
import type { Credential } from '../protocols/membership/credential.ts'

const PAGE_BYTES = 16 * MiB

/** A joined member, as its hub sees it: what it watches, and what it has yet to be told. */
export class Watcher {
  readonly interests = new Set<string>()
  /** Set once the member has left or joined anew, when its connections are no longer this one's to end. */
  hasParted = false
  /** Entries, not changes: however slow the member is, each is owed once. */
  private readonly owed = new Set<Entry>()
  private revocations: Buffer[] = []
  private pushing?: Promise<void>

  /** A member that is `leaving` stays offline, though it still renews. */
  constructor (private readonly hub: Member, private readonly ratings: Ratings, readonly credential: Credential, public leaving: boolean) {}

  /** As many entries as fit in one message. The rest are pushed after it. */
  page (entries: Iterable<Entry>): Listing[] {
    const listings: Listing[] = []
    let bytes = 0
    for (const entry of entries) {
      if (bytes > PAGE_BYTES) {
        this.tell(entry)
        continue
      }
      const { card, presence, stamp } = entry
      bytes += card.signed.length
      listings.push({ id: card.id, presence, stamp, ...isVisible(entry, this.credential.tenant) ? { card: card.signed, ratings: this.ratings.of(card.id) } : {} })
    }
    return listings
  }

  tell (entry: Entry): void {
    this.owed.add(entry)
    this.pushing ??= this.push()
  }

  /** Resolves once the member has them, or is cut off. */
  async tellRevoked (revocations: Buffer[]): Promise<void> {
    this.revocations.push(...revocations)
    return (this.pushing ??= this.push())
  }

  private async push (): Promise<void> {
    const { id } = this.credential
    // The changes of one tick go together.
    await Promise.resolve()
    try {
      while (this.owed.size > 0 || this.revocations.length > 0) {
        const [entries, revocations] = [[...this.owed], this.revocations]
        this.owed.clear()
        this.revocations = []
        await this.hub.services.request(id, CHANGED, { listings: this.page(entries), revocations }, { timeout: LEASE })
      }
    } catch {
      // It has missed something, and catches up by joining again.
      if (!this.hasParted) { this.hub.paths.hangUp(id, 'a change could not be pushed') }
    }
    this.pushing = undefined
  }
}
