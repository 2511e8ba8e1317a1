import { MINUTE } from '../../protocols/limits.ts'
import { expiring } from './concerns.ts'
import type { Concern } from '../../protocols/alerts.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { Directory, Entry } from '../directory.ts'

/** The whole directory is read this seldom. In between, only those that change or are this near to overdue are looked at. */
const HORIZON = 5 * MINUTE

/** A member renews at half time, so one that has used three quarters has been failing to. */
const overdueAt = ({ issued, expires }: Credential): number => expires - (expires - issued) / 4

/** The members of this hub that are not renewing their credentials. */
export class Expiries {
  private near = new Set<Entry>()
  private readUpTo = -Infinity

  constructor (private readonly directory: Directory) {}

  /** `touched` are the entries that have changed since the last review. */
  review (now: number, touched: Iterable<Entry>): Concern[] {
    const { directory } = this
    const isStale = now >= this.readUpTo
    if (isStale) { this.readUpTo = now + HORIZON }
    const isNear = (entry: Entry): boolean => overdueAt(entry.card.credential) < this.readUpTo && entry.presence === 'online' && directory.isOwn(entry)
    this.near = new Set([...this.near, ...isStale ? directory.entries.values() : touched].filter(isNear))
    return [...this.near].map(({ card }) => card.credential).filter(credential => overdueAt(credential) <= now).map(expiring)
  }
}
