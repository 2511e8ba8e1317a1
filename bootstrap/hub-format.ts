import { DOCUMENTS_TABLE } from '../node/member/documents.ts'
import { TOKENS_TABLE } from './access/tokens.ts'
import { ADMISSIONS_TABLE } from './admissions.ts'
import { EDITIONS_TABLE } from './editions.ts'
import { MAILBOX_TABLE } from './mailbox.ts'
import { VOTES_TABLE } from './ratings.ts'
import type { Format } from '../node/database.ts'

export const HUB_FORMAT: Format = {
  owner: 'hub',
  id: 0x52656148,
  migrations: [`
    CREATE TABLE invites (id TEXT PRIMARY KEY, terms BLOB NOT NULL, expires REAL, used INTEGER NOT NULL, revoked INTEGER NOT NULL) STRICT;
    CREATE TABLE reserved_names (tenant TEXT, name TEXT, PRIMARY KEY (tenant, name)) STRICT;
    CREATE TABLE former_invites (member TEXT, invite TEXT, PRIMARY KEY (member, invite)) STRICT;
    CREATE TABLE members (id TEXT PRIMARY KEY, tenant TEXT NOT NULL, name TEXT NOT NULL, invite TEXT NOT NULL, expires REAL NOT NULL, hub INTEGER NOT NULL) STRICT;
    CREATE INDEX members_by_name ON members (name);
    CREATE TABLE revocations (id TEXT NOT NULL, signer TEXT NOT NULL, invite TEXT NOT NULL, at REAL NOT NULL, heard REAL NOT NULL, signed BLOB NOT NULL, PRIMARY KEY (id, signer)) STRICT;
    CREATE INDEX revocations_by_invite ON revocations (invite);
    CREATE TABLE cards (id TEXT PRIMARY KEY, hub TEXT NOT NULL, turn REAL NOT NULL, step INTEGER NOT NULL, presence TEXT NOT NULL, since REAL NOT NULL, signed BLOB NOT NULL) STRICT;
    CREATE TABLE journal (seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, subject TEXT NOT NULL, fact BLOB NOT NULL, UNIQUE (kind, subject)) STRICT
  `, DOCUMENTS_TABLE, MAILBOX_TABLE, VOTES_TABLE, TOKENS_TABLE, ADMISSIONS_TABLE, EDITIONS_TABLE]
}
