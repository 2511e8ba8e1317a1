import { withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { AuditEntry, AuditReport } from '../../bootstrap/interface.ts'
import type { Command } from 'commander'

type Flags = Partial<Record<'caller' | 'capability' | 'outcome' | 'kind' | 'agent' | 'since' | 'until' | 'limit', string>>

function row ({ at, kind, caller, by = '', capability, action, member, details = {}, outcome, count = 1, rule, error, source }: AuditEntry): string[] {
  const subject = [member && `${member.tenant}/${member.name}`, details.id, details.name, details.subject].filter(part => part !== undefined).join(' ')
  const who = caller === undefined ? by : `${caller.tenant}/${caller.name}`
  return [at, kind, who, capability ?? `${action} ${subject}`.trim(), count === 1 ? outcome : `${outcome} x${count}`, source.name, rule ?? error ?? '']
}

export function register (program: Command): void {
  withHub(program.command('audit')
    .summary('search who called what, and who changed what')
    .description('Search the audit logs of the hubs and of the agents that are online. It shows the newest entries that match, oldest first.')
    .option('--caller <name>', 'a member\'s name or peer id, or a token\'s name; * stands for any text')
    .option('--capability <name>', 'a capability; * stands for any text')
    .option('--outcome <outcome>', 'ok, failed, or an error\'s code such as DENIED')
    .option('--kind <kind>', 'call, enrolment, revocation, invite, token, policy, document or request')
    .option('--tenant <tenant>', 'the tenant of the caller, or of the member or invite')
    .option('--agent <name>', 'ask only this provider, by name or peer id')
    .option('--since <time>', 'a time such as 2027-01-31T09:00:00Z, or how long ago, such as 2h')
    .option('--until <time>', 'the same')
    .option('--limit <count>', 'how many entries, up to 10000 (default: 100)'))
    .addHelpText('after', '\nExample:\n  reach audit --outcome denied --since 1h')
    .action(action<Flags>(async ({ flags: { caller, capability, outcome, kind, agent, since, until, limit }, settings: { tenant }, output, hub }) => {
      const period = (await import('../period.ts')).readPeriod({ since, until })
      const iso = (time?: number): string | undefined => time === undefined ? undefined : new Date(time).toISOString()
      const report = await (await hub()).get<AuditReport>('audit', { caller, capability, outcome, kind, tenant, agent, since: iso(period.since), until: iso(period.until), limit })
      await output.report(report, async () => {
        const { entries, more, silent } = report
        await (entries.length === 0 ? output.note('Nothing matches.') : output.table(['TIME', 'KIND', 'WHO', 'WHAT', 'OUTCOME', 'AT', 'WHY'], entries.map(row)))
        if (more) { output.note('There are older entries: raise --limit, or give --until.') }
        if (silent.length > 0) { output.note(`${silent.length} did not answer, such as "${silent[0].name}" (${silent[0].id}).`) }
      })
    }))
}
