import { openCard } from '../protocols/card.ts'
import { JOIN, LEAVE, PUBLISH, REMIND, RENEW, WATCH, interestKey } from '../protocols/directory.ts'
import { byPreference } from '../protocols/hubs.ts'
import { SECOND } from '../protocols/limits.ts'
import { denial } from '../protocols/membership/trust.ts'
import { RATE } from '../protocols/ratings.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import { CatalogService } from './catalog-service.ts'
import { DhtAppointer } from './dht-appointer.ts'
import { Directory } from './directory.ts'
import { Federation } from './federation.ts'
import { Ratings } from './ratings.ts'
import { Watcher } from './watcher.ts'
import { Watches } from './watches.ts'
import type { Entry } from './directory.ts'
import type { FederationParts } from './federation.ts'
import type { RevokedMember } from './interface.ts'
import type { Revoked } from './roll.ts'
import type { Database } from '../node/database.ts'
import type { Card } from '../protocols/card.ts'
import type { Credential } from '../protocols/membership/credential.ts'
import type { z } from 'zod'

/** For this long after a restart, members that came while the hub was away may not have found it yet. */
const SETTLING = 30 * SECOND
/** How many members a hub sends to another between sweeps, so that a new hub is not swamped. */
const MOVES_A_SWEEP = 100

export interface DirectoryServiceParts extends Omit<FederationParts, 'directory' | 'revoked' | 'voted'> {
  database: Database
}

/** The hub's end of the directory protocol. */
export class DirectoryService {
  readonly directory: Directory
  readonly federation: Federation
  readonly ratings: Ratings
  readonly catalogs: CatalogService
  private readonly appointer: DhtAppointer
  private readonly joined = new Map<string, Watcher>()
  private readonly watches: Watches
  private readonly followers: Array<(entry: Entry) => void> = []
  private readonly settledAt: number
  private pushed = 0
  private moves = 0
  private closed = false

  constructor (private readonly parts: DirectoryServiceParts) {
    const { member: { id, services, stack }, platform: { clock }, events } = parts
    const directory = this.directory = new Directory({ ...parts, id, clock, changed: (entry, before) => { this.changed(entry, before) } })
    this.federation = new Federation({ ...parts, directory, revoked: members => { void this.revoke(members) }, voted: vote => { this.ratings.merge(vote) } })
    this.appointer = new DhtAppointer({ ...parts, clock, directory })
    this.watches = new Watches(events)
    this.ratings = new Ratings({ ...parts, clock, directory, changed: entry => { this.watches.push(entry) } })
    this.catalogs = new CatalogService(parts.member, directory.catalog, events)
    this.settledAt = directory.entries.size === 0 ? 0 : clock.monotonic() + SETTLING

    services.provide(JOIN, async (request, from) => this.join(request, from))
    services.provide(PUBLISH, async ({ card }, from) => {
      directory.publish(this.renew(this.watcher(from)), this.open(card, from))
      await this.federation.flush()
    })
    services.provide(RENEW, (_, from) => {
      this.renew(this.watcher(from))
      // With the spread first, Node 20 would make a new hidden class for every heartbeat.
      return { move: this.betterHub(from.id), ...this.news() }
    })
    services.provide(LEAVE, async (_, from) => {
      this.renew(Object.assign(this.watcher(from), { leaving: true }))
      await this.federation.flush()
    })
    services.provide(REMIND, ({ revocations }, from) => {
      parts.actor.as(`member/${from.id}`, () => { void this.revoke(parts.roll.recall(revocations)) })
    })
    services.provide(RATE, async (rated, from) => {
      this.ratings.rate(rated, from)
      await this.federation.flush()
    })
    services.provide(WATCH, (request, from) => this.watch(request, this.watcher(from)))
    stack.libp2p.addEventListener('peer:disconnect', ({ detail }) => {
      const entry = this.part(detail.toString()) ? directory.entries.get(detail.toString()) : undefined
      if (entry !== undefined && !this.closed) { this.guarded(() => { directory.setPresence(entry, 'offline') }) }
    })
  }

  /** How many members hold their lease at this hub. */
  get size (): number {
    return this.joined.size
  }

  isJoined (id: string): boolean {
    return this.joined.has(id)
  }

  /** `follower` is told of each change to an entry's card, presence or hub. */
  follow (follower: (entry: Entry) => void): void {
    this.followers.push(follower)
  }

  /** Cuts them off, and resolves once every joined member and linked hub has been told. */
  async revoke (revoked: Revoked[]): Promise<void> {
    if (revoked.length === 0 || this.closed) { return }
    for (const member of revoked) {
      this.part(member.id)
      this.parts.member.revoke(member.signed)
      this.expel(member, this.parts.actor.name)
    }
    this.guarded(() => { this.ratings.review() })
    await Promise.all([this.federation.flush(), ...[...this.joined.values()].map(async watcher => watcher.tellRevoked(revoked.map(({ signed }) => signed)))])
  }

  /** Takes one that is a member no more out of the directory. */
  expel ({ id, name, tenant }: RevokedMember, by: string): void {
    const entry = this.directory.entries.get(id)
    this.part(id)
    if (entry !== undefined) { this.catalogs.changed(entry) }
    this.guarded(() => {
      if (entry !== undefined) { this.directory.remove(entry) }
      this.appointer.review()
    })
    this.parts.events.emit('change', { kind: 'revocation', action: 'revoked', by, member: { id, name, tenant } })
    this.parts.events.emit('member', { id, name, tenant, state: 'revoked' })
  }

  sweep (): void {
    this.moves = 0
    this.guarded(() => {
      this.directory.sweep()
      this.appointer.review()
    })
  }

  /** The hub's own stop says nothing about its members. */
  close (): void {
    this.closed = true
    this.federation.stop()
    this.appointer.stop()
  }

  /** With no request to fail, a full disk is the operator's to hear of. The directory in memory stays right. */
  guarded (work: () => void): void {
    try {
      work()
    } catch (err) {
      this.parts.events.emit('warning', { code: 'UNAVAILABLE', message: `the hub cannot write its directory: ${messageOf(err)}` })
    }
  }

  private async join ({ card, turn: given, leaving, dht }: z.output<typeof JOIN.request>, from: Credential): Promise<z.input<typeof JOIN.reply>> {
    const { member, roll } = this.parts
    const behind = this.directory.entries.get(from.id)
    const turn = given ?? (behind?.turn ?? 0) + 1
    if (behind !== undefined && behind.turn >= turn) { return { ...this.news(), seq: behind.card.seq, revocations: [], retryAbove: behind.turn } }
    const entry = this.directory.join(this.open(card, from), turn, leaving ? 'offline' : 'online')
    this.guarded(() => { roll.recognise(from) })
    this.part(from.id)
    this.joined.set(from.id, new Watcher(member, this.ratings, from, leaving))
    await Promise.all([this.federation.flush(), dht && this.appointer.consider(entry)])
    return { ...this.news(), seq: entry.card.seq, revocations: roll.revocations.recent() }
  }

  private watch ({ add, remove }: z.output<typeof WATCH.request>, watcher: Watcher): z.input<typeof WATCH.reply> {
    const { catalog, stamp } = this.directory
    const { tenant } = watcher.credential
    for (const interest of remove) { this.watches.remove(watcher, interestKey(interest)) }
    for (const interest of add.filter(({ capability }) => catalog.vocabulary.allows(capability))) { this.watches.add(watcher, interestKey(interest)) }
    const found = new Set(add.flatMap(interest => catalog.find(interest, tenant)))
    const near = add.length === 1 && found.size === 0 ? catalog.near(add[0], watcher.credential) : []
    return { stamp, listings: watcher.page(found), near, settling: this.parts.platform.clock.monotonic() < this.settledAt }
  }

  private news (): { documents: string, members: number } {
    return { documents: this.parts.member.documents.digest, members: this.directory.online }
  }

  private betterHub (member: string): string | undefined {
    const { linked } = this.federation
    if (linked.length === 0 || this.moves >= MOVES_A_SWEEP) { return undefined }
    const [best] = byPreference(member, [this.parts.member.id, ...linked])
    if (best === this.parts.member.id) { return undefined }
    this.moves++
    return best
  }

  private watcher ({ id }: Credential): Watcher {
    const watcher = this.joined.get(id)
    if (watcher === undefined) { throw new ReachError('UNAVAILABLE', 'the hub has restarted, or lost this member\'s connection.') }
    return watcher
  }

  private open (signed: Buffer, { id }: Credential): Card {
    const known = this.directory.entries.get(id)?.card
    const card = known?.signed.equals(signed) === true ? known : openCard(signed, this.parts.trust)
    if (card.id !== id) { throw denial('stranger', 'a member publishes only its own card.') }
    return card
  }

  private renew ({ credential, leaving }: Watcher): Entry {
    const entry = this.directory.entries.get(credential.id)
    if (entry === undefined) { throw new ReachError('UNAVAILABLE', 'the hub has forgotten this member\'s card.') }
    this.directory.renew(entry, leaving ? 'offline' : 'online')
    return entry
  }

  /** Returns whether the member was joined. */
  private part (id: string): boolean {
    const watcher = this.joined.get(id)
    if (watcher !== undefined) { watcher.hasParted = true }
    for (const key of watcher?.interests ?? []) { this.watches.remove(watcher as Watcher, key) }
    this.appointer.forget(id)
    return this.joined.delete(id)
  }

  private changed (entry: Entry, before?: Card): void {
    const { member } = this.parts
    for (const follower of this.followers) { follower(entry) }
    // A move between hubs takes no stamp, and is nothing to watchers.
    if (entry.stamp > this.pushed) {
      this.pushed = entry.stamp
      this.watches.push(entry, before)
      this.catalogs.changed(entry, before)
    }
    if (entry.hub === member.id) {
      this.federation.share(entry, entry.card !== before)
    } else if (this.part(entry.card.id) && entry.presence !== 'online') {
      // It may be here still, with a clock that went back. It puts that right by joining again.
      member.paths.hangUp(entry.card.id, 'another hub has seen the member since')
    }
    if (entry.presence !== 'online') { this.guarded(() => { this.appointer.review() }) }
  }
}
