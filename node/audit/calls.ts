import { AuditLog } from './audit-log.ts'
import type { AuditLogParts } from './audit-log.ts'

/** Writes who called what on this agent. Tallies come once a second after traffic, so a call does no work for it and an idle agent has no timer. */
export function auditCalls (parts: AuditLogParts): void {
  const log = new AuditLog(parts)
  parts.events.on('served', ({ tallies }) => {
    log.write(tallies.flatMap(({ caller, capability, rule, outcomes }) => Object.entries(outcomes).map(([outcome, count]) => ({ kind: 'call', caller, capability, rule, outcome, count }))))
  })
}
