import { hash } from 'node:crypto'
import { z } from 'zod'
import { AuditLog } from '../../node/audit/audit-log.ts'
import { newest } from '../../node/audit/search.ts'
import { checkSettings, settings } from '../../node/options.ts'
import { noteOf } from '../../node/telemetry/error-note.ts'
import { AUDIT_KINDS, LEAVE_AUDIT, MAX_AUDIT_ENTRIES, SEARCH_AUDIT, auditLine } from '../../protocols/audit.ts'
import { toFailure } from '../../protocols/failure.ts'
import { DHT_DOCUMENT, listedHubs } from '../../protocols/hubs.ts'
import { mask, maskText } from '../../protocols/masking.ts'
import { isErrorCode } from '../../protocols/reach-error.ts'
import { isAmong } from '../canvass.ts'
import { Allowances } from './allowances.ts'
import type { Actor } from './actor.ts'
import type { AuditEntry, AuditQuery, AuditReport } from './interface.ts'
import type { AuditLogParts } from '../../node/audit/audit-log.ts'
import type { AuditLine } from '../../protocols/audit.ts'
import type { Document } from '../../protocols/document.ts'
import type { Change } from '../../protocols/events.ts'
import type { Canvass } from '../canvass.ts'
import type { Directory } from '../directory.ts'
import type { AgentRef } from '../telemetry/interface.ts'

const MAX_ACTION = 256
const TIME_RULE = 'must be a date, or a time such as 2027-01-31T09:00:00Z'

const text = z.string().min(1).max(256).optional()
const time = z.union([z.date(), z.number().min(0).max(25e13), z.iso.datetime({ offset: true }), z.iso.date()], TIME_RULE).transform(given => new Date(given).getTime()).optional()
const outcome = z.string().transform(given => isErrorCode(given.toUpperCase()) ? given.toUpperCase() : given.toLowerCase())
  .refine(given => isErrorCode(given) || ['ok', 'failed'].includes(given), 'must be ok, failed, or an error\'s code such as DENIED')

/** An agent may write what it likes of its own calls, and must not pass for a hub or for another agent. */
const callLine = auditLine.omit({ by: true, member: true, details: true, error: true, source: true }).extend({ kind: z.literal('call') })

function ownLines (lines: AuditLine[], source: AgentRef): AuditEntry[] {
  return lines.flatMap(line => callLine.safeParse(line).data ?? []).map(line => ({ ...line, source }))
}

const auditQuery = settings({
  caller: text, capability: text, outcome: outcome.optional(), kind: z.enum(AUDIT_KINDS).optional(), tenant: text, agent: text, since: time, until: time, limit: z.int().positive().max(MAX_AUDIT_ENTRIES).default(100)
})

export interface HubAuditParts extends AuditLogParts {
  actor: Actor
  canvass: Canvass
  directory: Directory
}

/** Writes each change at this hub, and searches the logs of the whole network. */
export class HubAudit {
  private readonly log: AuditLog

  constructor (private readonly parts: HubAuditParts) {
    // An agent that is back answers for itself.
    this.log = new AuditLog({ ...parts, showsLeft: (source, { agent }) => isAmong(source, { agent }) && parts.directory.entries.get(source.id)?.presence !== 'online' })
    const allowances = new Allowances(this.log.maxBytes / 8, parts.platform.clock, parts.events)
    parts.member.services.provide(LEAVE_AUDIT, (lines, { id, name, tenant }) => { this.log.write(allowances.spend(id, ownLines(lines, { id, name, tenant }))) })
    parts.events.on('change', change => { this.write(change) })
    parts.member.documents.onChange(document => { this.published(document) })
  }

  async search (query: AuditQuery): Promise<AuditReport> {
    const { canvass, member } = this.parts
    const { agent, limit, ...wanted } = checkSettings(auditQuery, query, 'audit')
    // One more than is wanted shows whether there are more.
    const search = { ...wanted, limit: limit + 1 }
    let entries: AuditEntry[] = []
    const take = (found: AuditEntry[]): void => { if (found.length > 0) { entries = newest([...entries, ...found], search.limit) } }
    const fromHub = (lines: AuditLine[], id: string): void => { take(lines.map(line => ({ ...line, source: line.source ?? { id, name: 'hub', tenant: '' } }))) }
    const agents = (wanted.kind ?? 'call') === 'call' ? canvass.online({ agent }) : []
    const [silentAgents, silentHubs] = await Promise.all([
      canvass.askAll(agents, SEARCH_AUDIT, search, (lines, source) => { take(ownLines(lines, source)) }),
      canvass.askHubs(SEARCH_AUDIT, { ...search, agent }, fromHub),
      this.log.search({ ...search, agent }).then(lines => { fromHub(lines, member.id) })
    ])
    // A name that is mistyped must not pass for a clean record.
    if (entries.length === 0 && agent !== undefined) { canvass.named({ agent }) }
    return { entries: entries.slice(-limit), more: entries.length > limit, silent: [...silentHubs, ...silentAgents] }
  }

  private write ({ kind, action, by, member, details, error }: Change): void {
    const failure = error && noteOf(toFailure(error, 'UNAVAILABLE'))
    this.log.write([{ kind, action: maskText(action).slice(0, MAX_ACTION), by, member, details: mask(details), outcome: failure?.code ?? 'ok', error: failure?.message }])
  }

  /** Where hubs and DHT servers are is the network's own upkeep, and nobody's decision. */
  private published (document: Document): void {
    const { name, counter, hub, signed } = document
    const { member, actor, events } = this.parts
    if (name === DHT_DOCUMENT || listedHubs([document]).length > 0) { return }
    events.emit('change', { kind: name === 'policy' ? 'policy' : 'document', action: 'applied', by: hub === member.id ? actor.name : `hub/${hub}`, details: { name, counter, sha256: hash('sha256', signed) } })
  }
}
