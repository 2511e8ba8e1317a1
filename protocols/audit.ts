import { z } from 'zod'
import { service } from './call/service.ts'

export const AUDIT_VERSION = 1
export const MAX_AUDIT_ENTRIES = 10_000
export const MAX_LEFT_LINES = 5000
export const AUDIT_KINDS = ['call', 'enrolment', 'revocation', 'invite', 'token', 'policy', 'document', 'request'] as const

export type AuditKind = typeof AUDIT_KINDS[number]

const text = z.string().max(1024)
const party = z.object({ id: text, name: text, tenant: text })

/** One line of an audit log. */
export const auditLine = z.object({
  v: z.literal(AUDIT_VERSION),
  at: z.iso.datetime({ precision: 3 }),
  kind: z.enum(AUDIT_KINDS),
  /** `ok`, or an error's code. */
  outcome: text,
  caller: party.optional(),
  capability: text.optional(),
  rule: text.optional(),
  /** How many such calls ended in the second before `at`. */
  count: z.number().optional(),
  action: text.optional(),
  by: text.optional(),
  member: party.optional(),
  details: z.record(z.string(), z.unknown()).optional(),
  error: text.optional(),
  /** In a hub's log: the agent that left this line as it stopped. */
  source: party.optional()
})

export type AuditLine = z.output<typeof auditLine>

/** Times are in milliseconds since 1970. */
const search = z.object({
  caller: text.optional(),
  capability: text.optional(),
  outcome: text.optional(),
  kind: z.enum(AUDIT_KINDS).optional(),
  tenant: text.optional(),
  /** Of a hub: only what this agent left. */
  agent: text.optional(),
  since: z.number().optional(),
  until: z.number().optional(),
  limit: z.number().int().positive().max(MAX_AUDIT_ENTRIES + 1)
})

export type AuditSearch = z.output<typeof search>

/** From a hub to an agent or another hub: the newest lines of its own log that match. */
export const SEARCH_AUDIT = service('$audit.search', search, z.array(auditLine).max(MAX_AUDIT_ENTRIES + 1))

/** From a stopping agent to its hub: the newest lines that it has written since it started. */
export const LEAVE_AUDIT = service('$audit.leave', z.array(auditLine).max(MAX_LEFT_LINES), z.unknown())
