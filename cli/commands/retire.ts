import { withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { RetiredHub } from '../../bootstrap/interface.ts'
import type { Command } from 'commander'

function describe ({ id, shutOut, reinstated, documents, policyInDoubt }: RetiredHub, wasStolen: boolean): string[] {
  return [
    `Retired the hub ${id}. Its invites are closed.`,
    ...shutOut.map(({ name, id }) => `Shut out ${name} (${id}), which it admitted. If that one is yours, give it a new invite.`),
    ...reinstated.map(({ name, id }) => `Reinstated ${name} (${id}), which it revoked. Restart that one, or revoke it again.`),
    ...documents.map(name => policyInDoubt && name === 'policy'
      ? 'This hub knew no policy before the theft, so it kept the first that it heard of, which may be the thief\'s. Check it with `reach policy show`.'
      : `Signed "${name}" anew, as it was ${wasStolen ? 'before the theft' : 'last written'}.`),
    wasStolen
      ? 'The thief has seen the invites that agents showed that hub: `reach invites list`, and revoke those with unlimited uses.'
      : 'Its members stay. If it was stolen, run this again with --stolen-since.'
  ]
}

export function register (program: Command): void {
  withHub(program.command('retire')
    .summary('take a hub out of the network')
    .description('Take another hub out of the network for good, with the root key. Its key is worth nothing afterwards, and its members carry on.')
    .argument('<hub>', 'its peer id, as `reach status` shows it')
    .option('--stolen-since <time>', 'undo what it did from then on: how long ago, such as 36h, or a time')
    .option('--root-key <file>', 'the root key, if this hub does not hold it; - reads standard input'))
    .action(action<{ stolenSince?: string, rootKey?: string }>(async ({ args: [id], flags, output, hub }) => {
      const stolenSince = flags.stolenSince === undefined ? undefined : new Date((await import('../period.ts')).readMoment(flags.stolenSince, '--stolen-since'))
      const rootKey = flags.rootKey === undefined ? undefined : (await import('../root-key-file.ts')).readRootKey(flags.rootKey)
      const retired = await (await hub()).post<RetiredHub | null>(`hubs/${encodeURIComponent(id)}/retire`, { stolenSince, rootKey })
      await output.report(retired, async () => output.lines(...retired === null ? [`${id} was already retired, as of that time or an earlier one.`] : describe(retired, stolenSince !== undefined)))
    }))
}
