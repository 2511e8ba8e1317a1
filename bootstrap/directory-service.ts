import { admitsTenant, openCard } from '../protocols/card.ts'
import { JOIN, LEAVE, MAX_INTERESTS, PUBLISH, RENEW, WATCH, interestKey } from '../protocols/directory.ts'
import { denial } from '../protocols/membership/trust.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import { Directory } from './directory.ts'
import { Watcher } from './watcher.ts'
import type { DirectoryParts, Entry } from './directory.ts'
import type { Member } from '../node/member/member.ts'
import type { Card } from '../protocols/card.ts'
import type { Credential } from '../protocols/membership/credential.ts'

export interface DirectoryServiceParts extends Omit<DirectoryParts, 'changed'> {
  member: Member
  revocations(): Buffer[]
}

/** The hub's end of the directory protocol. */
export class DirectoryService {
  readonly directory: Directory
  private readonly joined = new Map<string, Watcher>()
  private readonly watchers = new Map<string, Set<Watcher>>()
  private closed = false

  constructor (private readonly parts: DirectoryServiceParts) {
    const { member: { services, stack, documents }, revocations } = parts
    const directory = this.directory = new Directory({ ...parts, changed: (entry, before) => { this.push(entry, before) } })

    services.provide(JOIN, ({ card, leaving }, from) => {
      const watcher = new Watcher(parts.member, from, leaving)
      this.part(from.id)
      const { seq } = this.publish(card, watcher).card
      this.joined.set(from.id, watcher)
      return { seq, revocations: revocations(), documents: documents.digest }
    })
    services.provide(PUBLISH, ({ card }, from) => { this.publish(card, this.watcher(from)) })
    services.provide(RENEW, (_, from) => {
      this.renew(this.watcher(from))
      return { documents: documents.digest }
    })
    services.provide(LEAVE, (_, from) => { this.renew(Object.assign(this.watcher(from), { leaving: true })) })
    services.provide(WATCH, ({ add, remove }, from) => {
      const watcher = this.watcher(from)
      for (const interest of remove) { this.unwatch(watcher, interestKey(interest)) }
      for (const interest of add) { this.watch(watcher, interestKey(interest)) }
      const found = new Set(add.flatMap(interest => directory.find(interest, from.tenant)))
      return { stamp: directory.stamp, listings: watcher.page(found), near: add.length === 1 && found.size === 0 ? directory.near(add[0], from.tenant) : [] }
    })
    stack.libp2p.addEventListener('peer:disconnect', ({ detail }) => {
      const entry = this.part(detail.toString()) ? directory.entries.get(detail.toString()) : undefined
      if (entry !== undefined && !this.closed) { this.guarded(() => { directory.setPresence(entry, 'offline') }) }
    })
  }

  /** Resolves once every joined member has been told. */
  async revoke (revoked: Array<{ id: string, signed: Buffer }>): Promise<void> {
    for (const { id } of revoked) {
      const entry = this.directory.entries.get(id)
      this.part(id)
      if (entry !== undefined) { this.directory.remove(entry) }
    }
    await Promise.all([...this.joined.values()].map(async watcher => watcher.tellRevoked(revoked.map(({ signed }) => signed))))
  }

  sweep (): void {
    this.guarded(() => { this.directory.sweep() })
  }

  /** The hub's own stop says nothing about its members. */
  close (): void {
    this.closed = true
  }

  /** With no request to fail, a full disk is the operator's to hear of. The directory in memory stays right. */
  private guarded (work: () => void): void {
    try {
      work()
    } catch (err) {
      this.parts.events.emit('warning', { code: 'UNAVAILABLE', message: `the hub cannot write its directory: ${messageOf(err)}` })
    }
  }

  private watcher ({ id }: Credential): Watcher {
    const watcher = this.joined.get(id)
    if (watcher === undefined) { throw new ReachError('UNAVAILABLE', 'the hub has restarted, or lost this member\'s connection.') }
    return watcher
  }

  private publish (signed: Buffer, { credential, leaving }: Watcher): Entry {
    const known = this.directory.entries.get(credential.id)?.card
    const card = known?.signed.equals(signed) === true ? known : openCard(signed, this.parts.trust)
    if (card.id !== credential.id) { throw denial('stranger', 'a member publishes only its own card.') }
    return this.directory.publish(card, leaving ? 'offline' : 'online')
  }

  private renew ({ credential, leaving }: Watcher): void {
    const entry = this.directory.entries.get(credential.id)
    if (entry === undefined) { throw new ReachError('UNAVAILABLE', 'the hub has forgotten this member\'s card.') }
    this.directory.renew(entry, leaving ? 'offline' : 'online')
  }

  private watch (watcher: Watcher, key: string): void {
    if (watcher.interests.size >= MAX_INTERESTS && !watcher.interests.has(key)) {
      this.parts.events.refuse('watches', watcher.credential.id)
      throw new ReachError('OVERLOADED', `a member may watch at most ${MAX_INTERESTS} capabilities.`)
    }
    watcher.interests.add(key)
    this.watchers.set(key, (this.watchers.get(key) ?? new Set<Watcher>()).add(watcher))
  }

  private unwatch (watcher: Watcher, key: string): void {
    watcher.interests.delete(key)
    const watchers = this.watchers.get(key)
    if (watchers?.delete(watcher) === true && watchers.size === 0) { this.watchers.delete(key) }
  }

  /** Returns whether the member was joined. */
  private part (id: string): boolean {
    const watcher = this.joined.get(id)
    for (const key of watcher?.interests ?? []) { this.unwatch(watcher as Watcher, key) }
    return this.joined.delete(id)
  }

  /** Tells those who could see the old card, and those who can see the new. */
  private push (entry: Entry, before?: Card): void {
    for (const { credential, capabilities, allowedTenants } of before === undefined ? [entry.card] : [before, entry.card]) {
      for (const capability of capabilities.keys()) {
        for (const watcher of this.watchers.get(interestKey({ tenant: credential.tenant, capability })) ?? []) {
          if (admitsTenant(credential, allowedTenants, watcher.credential.tenant)) { watcher.tell(entry) }
        }
      }
    }
  }
}
