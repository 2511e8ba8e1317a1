import { once } from 'node:events'
import { collect, withBasics } from '../flags.ts'
import { action } from '../invocation.ts'
import type { Command } from 'commander'

export function register (program: Command): void {
  withBasics(program.command('relay')
    .summary('run a relay, and nothing else')
    .description('Run a relay, which carries the encrypted calls of agents that cannot dial each other. Hubs tell agents of it.')
    .option('--invite <invite>', 'from `reach invite --relay`; needed for the first start only (or REACH_INVITE)')
    .option('--name <name>', 'its name among the members (default: relay)')
    .option('--listen <multiaddr>', 'where agents connect; may be repeated (default: /ip4/0.0.0.0/tcp/8503)', collect)
    .option('--announce <multiaddr>', 'where agents should dial, if elsewhere, such as /dns4/relay.example.com/tcp/8503', collect)
    .option('--relay-rate <bytes>', 'what each member may send through it in a second (default: 100000000)')
    .option('--data-dir <folder>', 'where its key is kept (default: under REACH_HOME)'))
    .action(action<{ name?: string }>(async ({ flags: { name }, settings: { invite, listen, announce, relayRate, dataDir }, output, interrupted }) => {
      const { createRelay } = await import('../../bootstrap/index.ts')
      const relay = await createRelay({ name, invite, listen, announce, relayRate, dataDir })
      const { id, addresses } = relay
      relay.on('warning', ({ code, message }) => { output.note(`${new Date().toISOString()} ${code}: ${message}`) })
      try {
        await output.report({ id, addresses }, async () => output.lines(`Relaying as ${id}`, ...addresses.map(address => `  agents  ${address}`), 'Ready.'))
        if (!interrupted.aborted) { await once(interrupted, 'abort') }
      } finally {
        await relay.stop()
      }
    }))
}
