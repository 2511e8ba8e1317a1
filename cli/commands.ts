import type { Command } from 'commander'

/**
 * One line a command, in the order of `--help`. All are loaded on every run, so a command's file imports
 * only commander, `invocation.ts`, `flags.ts` and types at its top, and the library inside its action.
 * Use no `using` in a function that has an `import()`: TypeScript 6.0 then leaves the path's `.ts` in place.
 */
export const COMMANDS: Array<{ register(program: Command): void }> = await Promise.all([
  import('./commands/hub.ts'),
  import('./commands/relay.ts'),
  import('./commands/gateway.ts'),
  import('./commands/expose.ts'),
  import('./commands/invite.ts'),
  import('./commands/invites.ts'),
  import('./commands/revoke.ts'),
  import('./commands/token.ts'),
  import('./commands/tokens.ts'),
  import('./commands/audit.ts'),
  import('./commands/retire.ts'),
  import('./commands/root.ts'),
  import('./commands/backup.ts'),
  import('./commands/console.ts'),
  import('./commands/status.ts'),
  import('./commands/alerts.ts'),
  import('./commands/doctor.ts'),
  import('./commands/agents.ts'),
  import('./commands/capabilities.ts'),
  import('./commands/call.ts'),
  import('./commands/ask.ts'),
  import('./commands/tasks.ts'),
  import('./commands/topics.ts'),
  import('./commands/workflow.ts'),
  import('./commands/route.ts'),
  import('./commands/trace.ts'),
  import('./commands/replay.ts'),
  import('./commands/policy.ts'),
  import('./commands/sim.ts')
])
