import { collect, withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { Command } from 'commander'

interface Flags {
  role?: string[]
  uses?: number
  provide: boolean
  relay?: true
  hub?: true
  issuer?: string
  subject?: string
}

export function register (program: Command): void {
  withHub(program.command('invite')
    .summary('make an invite')
    .description('Make an invite. Whoever holds it can join, so treat it as a secret. Piped, it is printed alone.')
    .argument('[name]', 'the name that it admits, where * stands for any text; an exact name is reserved (default: any)')
    .option('--tenant <tenant>', 'the tenant that it admits to (default: default)')
    .option('--role <role>', 'a role that its members have; may be repeated', collect)
    .option('--uses <count>', 'how many keys it admits (default: any number)', Number)
    .option('--ttl <duration>', 'how long it lasts, such as 12h, or "never" (default: 7d, or with --issuer never)')
    .option('--issuer <name>', 'admit only those with a token or certificate from this issuer of the hub; the invite is then no secret')
    .option('--subject <subject>', 'only this subject of the issuer, even if it was revoked before')
    .option('--hub', 'admit one more hub, for `reach hub --invite`')
    .option('--relay', 'admit a relay, for `reach relay`')
    .option('--no-provide', 'admit callers only'))
    .addHelpText('after', '\nExample:\n  REACH_INVITE=$(reach invite weather --uses 1) node weather.js')
    .action(action<Flags>(async ({ args: [name], flags: { role, uses, provide, relay, hub: admitsHub, issuer, subject }, settings: { tenant, ttl }, output, hub }) => {
      const reply = await (await hub()).post<{ invite: string }>('invites', { name, tenant, roles: role, uses, provide, relay, hub: admitsHub, ttl, issuer, subject })
      await output.report(reply, async () => {
        await output.lines(reply.invite)
        if (output.isTerminal) { output.note(`Give it to ${admitsHub === true ? '`reach hub`' : 'an agent'} as REACH_INVITE, or as the \`invite\` option of ${admitsHub === true ? 'createHub' : 'createAgent'}. ${issuer === undefined ? 'Keep it secret' : 'It is no secret'}.`) }
      })
    }))
}
