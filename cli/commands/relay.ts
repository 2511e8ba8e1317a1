import { collect, withBasics, withHttpAccess, withLog } from '../flags.ts'
import { action, untilAborted } from '../invocation.ts'
import type { Command } from 'commander'

export function register (program: Command): void {
  withLog(withHttpAccess(withBasics(program.command('relay')
    .summary('run a relay, and nothing else')
    .description('Run a relay, which carries the encrypted calls of agents that cannot dial each other. Hubs tell agents of it.')
    .option('--invite <invite>', 'from `reach invite --relay`; needed for the first start only (or REACH_INVITE)')
    .option('--name <name>', 'its name among the members (default: relay)')
    .option('--listen <multiaddr>', 'where agents connect; may be repeated (default: /ip4/0.0.0.0/tcp/8503)', collect)
    .option('--announce <multiaddr>', 'where agents should dial, if elsewhere, such as /dns4/relay.example.com/tcp/8503', collect)
    .option('--relay-rate <bytes>', 'what each member may send through it in a second (default: 100000000)')
    .option('--http-port <port>', 'serve /healthz, /readyz and /metrics; 0 takes a free port (default: none)')
    .option('--http-host <host>', 'the interface for those (default: 127.0.0.1); beyond loopback, /metrics needs REACH_HTTP_TOKEN')
    .option('--data-dir <folder>', 'where its key is kept (default: under REACH_HOME)'))))
    .action(action<{ name?: string }>(async ({ flags: { name }, settings: { invite, listen, announce, relayRate, dataDir, http }, output, interrupted, logger }) => {
      const { createRelay } = await import('../../bootstrap/index.ts')
      const relay = await createRelay({ name, invite, listen, announce, relayRate, dataDir, http: http?.port === undefined ? undefined : { ...http, port: http.port }, logger: await logger() })
      const { id, addresses, url } = relay
      try {
        await output.report({ id, addresses, url }, async () => output.lines(`Relaying as ${id}`, ...addresses.map(address => `  agents  ${address}`), ...url === '' ? [] : [`  HTTP    ${url}`], 'Ready.'))
        await untilAborted(interrupted)
      } finally {
        await relay.stop()
      }
    }))
}
