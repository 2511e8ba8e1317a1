import { admitsTenant, listedNames } from '../protocols/card.ts'
import { MAX_INTERESTS, interestKey } from '../protocols/directory.ts'
import { ReachError } from '../protocols/reach-error.ts'
import type { Entry } from './directory.ts'
import type { Watcher } from './watcher.ts'
import type { Card } from '../protocols/card.ts'
import type { Events } from '../protocols/events.ts'

/** Who watches each capability. */
export class Watches {
  private readonly watchers = new Map<string, Set<Watcher>>()

  constructor (private readonly events: Events) {}

  add (watcher: Watcher, key: string): void {
    if (watcher.interests.size >= MAX_INTERESTS && !watcher.interests.has(key)) {
      this.events.refuse('watches', watcher.credential.id)
      throw new ReachError('OVERLOADED', `a member may watch at most ${MAX_INTERESTS} capabilities.`)
    }
    watcher.interests.add(key)
    this.watchers.set(key, (this.watchers.get(key) ?? new Set<Watcher>()).add(watcher))
  }

  remove (watcher: Watcher, key: string): void {
    watcher.interests.delete(key)
    const watchers = this.watchers.get(key)
    if (watchers?.delete(watcher) === true && watchers.size === 0) { this.watchers.delete(key) }
  }

  /** Tells those who could see the old card, and those who can see the new. */
  push (entry: Entry, before?: Card): void {
    for (const card of new Set([before ?? entry.card, entry.card])) {
      const { credential, allowedTenants } = card
      for (const capability of listedNames(card)) {
        for (const watcher of this.watchers.get(interestKey({ tenant: credential.tenant, capability })) ?? []) {
          if (admitsTenant(credential, allowedTenants, watcher.credential.tenant)) { watcher.tell(entry) }
        }
      }
    }
  }
}
