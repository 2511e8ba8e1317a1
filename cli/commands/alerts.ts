import { time } from '../cells.ts'
import { withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { Alert } from '../../protocols/alerts.ts'
import type { Command } from 'commander'

export function register (program: Command): void {
  withHub(program.command('alerts').description('list what is wrong now').option('--all', 'also what has lately cleared')).action(action<{ all?: true }>(async ({ flags: { all = false }, output, hub }) => {
    const alerts = (await (await hub()).get<Alert[]>('alerts')).filter(({ cleared }) => all || cleared === undefined)
    await output.report(alerts, async () => alerts.length === 0
      ? output.note('No alerts.')
      : output.table(['RAISED', ...all ? ['CLEARED'] : [], 'KIND', 'TENANT', 'MESSAGE'], alerts.map(({ raised, cleared, kind, tenant, message }) => [time(raised), ...all ? [time(cleared)] : [], kind, tenant, message])))
  }))
}
