import { collect, withBasics, withHttpAccess, withLog } from '../flags.ts'
import { action, untilAborted } from '../invocation.ts'
import type { Hub } from '../../bootstrap/interface.ts'
import type { Output } from '../output.ts'
import type { Command } from 'commander'

async function greet (hub: Hub, output: Output): Promise<void> {
  const { id, network, isNewNetwork, addresses, url } = hub
  await output.report({ id, network, isNewNetwork, addresses, url }, async () => output.lines(
    `${isNewNetwork ? 'Made the network' : 'Serving the network'} ${network}`,
    ...addresses.map(address => `  agents  ${address}`),
    `  HTTP    ${url}`,
    // Anything but a terminal may be a log, which must hold no secret.
    ...output.isTerminal
      ? [
          '',
          'Agents on this host join with no settings. Give others this invite, good for 7 days:',
          '',
          `  export REACH_INVITE=${await hub.invite()}`,
          '',
          'Watch the network in the console. This link works once; `reach console` prints another:',
          '',
          `  ${hub.loginLink()}`,
          '',
          'Next, in another terminal:',
          '',
          '  reach agents list                who is here',
          '  reach capabilities list          what they can do',
          '  reach call CAPABILITY \'{...}\'    call one',
          '',
          'Ctrl-C stops the hub.'
        ]
      : ['Ready. `reach invite` makes an invite, and `reach console` a login link.']
  ))
}

export function register (program: Command): void {
  withLog(withHttpAccess(withBasics(program.command('hub')
    .summary('run a hub; its first start makes the network')
    .description('Run a hub, which admits members and caches the directory. Its first start makes the network.')
    .option('--listen <multiaddr>', 'where agents connect; may be repeated (default: /ip4/0.0.0.0/tcp/8500)', collect)
    .option('--announce <multiaddr>', 'where agents should dial, if elsewhere, such as /dns4/hub.example.com/tcp/8500', collect)
    .option('--http-port <port>', 'the admin API and health checks; 0 takes a free port (default: 8501)')
    .option('--http-host <host>', 'the interface for those (default: 127.0.0.1)')
    .option('--invite <invite>', 'join a network as one more hub, with an invite from `reach invite --hub`; needed on the first start only')
    .option('--relay-rate <bytes>', 'what each member may send through it, as a relay, in a second (default: 100000000)')
    .option('--policy <file>', 'who may call, provide, publish and subscribe, as for `reach policy apply`')
    .option('--routing <file>', 'the network\'s aliases, synonyms, adapters and vocabulary, as for `reach route apply`')
    .option('--webhook <url>', 'where each alert is posted, and again when it clears (or REACH_WEBHOOK, which other users cannot see)')
    .option('--issuers <file>', 'the organisation\'s own issuers of JWTs and certificates, for `reach invite --issuer`')
    .option('--audit-max-bytes <bytes>', 'how much each file of its audit log keeps (default: 16 MiB)')
    .option('--data-dir <folder>', 'where the network\'s keys and members are kept (default: hub, under REACH_HOME)'))))
    .action(action(async ({ settings: { log, ...settings }, output, interrupted, logger }) => {
      const { createHub } = await import('../../bootstrap/index.ts')
      const hub = await createHub({ ...settings, logger: await logger() })
      try {
        await greet(hub, output)
        await untilAborted(interrupted)
      } finally {
        await hub.stop()
      }
    }))
}
