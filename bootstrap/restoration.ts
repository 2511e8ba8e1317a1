import { listedHubs } from '../protocols/hubs.ts'
import { denial } from '../protocols/membership/trust.ts'
import type { Tokens } from './access/tokens.ts'
import type { Authority } from './authority.ts'
import type { Invites } from './invites.ts'
import type { Journal } from './journal.ts'
import type { Database } from '../node/database.ts'
import type { Documents } from '../node/member/documents.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Credential } from '../protocols/membership/credential.ts'

const [JUST_RESTORED, RESTORED_ALONE] = ['just restored', 'restored alone at']

/** For the folder that is made from a backup. */
export const MARK_RESTORED = `INSERT OR REPLACE INTO settings VALUES ('${JUST_RESTORED}', x'01')`

interface RestorationParts {
  database: Database
  journal: Journal
  documents: Documents
  authority: Authority
  tokens: Tokens
  invites: Invites
  clock: Clock
}

/**
 * A backup does not know what was revoked after it. So on its first start a restored hub ends all that nobody can tell it of:
 * its tokens and, with no other hub, its invites. The mark goes last, so that a crash halfway repeats this.
 */
export function endForgottenAccess ({ database, journal, documents, authority: { key, trust }, tokens, invites, clock }: RestorationParts): void {
  if (database.setting(JUST_RESTORED) === undefined) { return }
  for (const { name } of tokens.list()) { tokens.revoke(name) }
  database.durably(() => {
    if (listedHubs(documents.all).every(({ id }) => id === key.id || trust.isRevoked(id))) {
      for (const { id, state } of invites.book.list()) { if (state === 'open') { invites.book.revoke(id) } }
      noteRestoration(clock.now(), { database, journal })
    }
    database.run('DELETE FROM settings WHERE name = ?', JUST_RESTORED)
  })
}

/** A hub that is added later hears this from its sponsor, and passes it on to those that it adds. Call it within a transaction. */
export function noteRestoration (at: number, { database, journal }: Pick<RestorationParts, 'database' | 'journal'>): void {
  database.set(RESTORED_ALONE, Buffer.from(String(at)))
  journal.note('', { kind: 'restoration', at })
}

/** Whether a hub was restored after that time, with no other hub to tell it what it had missed. */
export function wasRestoredSince (time: number, database: Database): boolean {
  return time < Number(database.setting(RESTORED_ALONE)?.toString() ?? -Infinity)
}

/** Members keep a revocation only for as long as the credential could last, so none can bring back that of one which had lapsed. */
export function checkNotForgotten ({ name, expires }: Credential, database: Database): void {
  if (wasRestoredSince(expires, database)) {
    throw denial('expired', `the credential of "${name}" had lapsed when the hub was restored from a backup. To join again it needs a new invite.`)
  }
}
