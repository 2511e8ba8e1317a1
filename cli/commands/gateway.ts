import { collect, withBasics, withLog } from '../flags.ts'
import { action, untilAborted } from '../invocation.ts'
import type { Command } from 'commander'

interface Flags {
  mcpStdio?: true
}

function registerToken (gateway: Command): void {
  withBasics(gateway.command('token')
    .summary('print the token of the gateway on this host')
    .description('Print the token of the gateway on this host. Whoever holds it can do all that the gateway may, so treat it as a secret.'))
    .action(action(async ({ output }) => {
      const [{ localGateway }, { systemPlatform }] = await Promise.all([import('../../node/gateways/core/notice.ts'), import('../../node/platform/system.ts')])
      const { url, token } = localGateway(systemPlatform())
      await output.report({ url, token }, async () => output.lines(token))
    }))
}

export function register (program: Command): void {
  registerToken(withLog(withBasics(program.command('gateway')
    .summary('let other programs into the network')
    .description('Run an agent with doors for other programs, until SIGINT or SIGTERM. Each request needs its token: REACH_GATEWAY_TOKEN, or else what `reach gateway token` prints.')
    .option('--port <port>', 'where programs connect (default: 8502)')
    .option('--host <address>', 'the interface for that (default: 127.0.0.1)')
    .option('--name <name>', 'its name among the members (default: gateway)')
    .option('--invite <invite>', 'needed for the first start only, and not beside the hub (or REACH_INVITE)')
    .option('--listen <multiaddr>', 'where other agents connect; may be repeated (default: any free port)', collect)
    .option('--announce <multiaddr>', 'where they should dial, if elsewhere', collect)
    .option('--data-dir <folder>', 'where its key and its tasks are kept (default: under REACH_HOME)')
    .option('--max-body <bytes>', 'the most that a request may take (default: 67108864)')
    .option('--resume-window <duration>', 'how long the client of a cut stream has to come back (default: 10s)')
    .option('--mcp-stdio', 'serve MCP on standard input and output, until that ends, and open no port')
    .option('--mcp-tools <which>', 'all: an MCP tool for each capability; search: one tool that finds them, and one that calls them (default: all)')
    .optionsGroup('Beyond loopback:')
    .option('--cert <file>', 'its certificate, in PEM; turns TLS on')
    .option('--key <file>', 'that certificate\'s key')
    .option('--client-ca <file>', 'clients must show a certificate under this CA')
    .option('--allow <range>', 'take connections only from this address or CIDR range; may be repeated', collect)
    .option('--hosts <name>', 'a name that it answers to; may be repeated', collect)
    .option('--origins <origin>', 'a web origin whose pages may use it; may be repeated', collect)
    .option('--public-url <url>', 'its URL as clients know it, behind a proxy')))
    .action(action<Flags>(async ({ flags, settings: { gateway: own, invite, listen, announce, dataDir }, output, interrupted, logger }) => {
      const [{ startGateway }, { systemPlatform }] = await Promise.all([import('../../node/gateways/start-gateway.ts'), import('../../node/platform/system.ts')])
      const log = await logger()
      const warn = ({ code, message }: { code: string, message: string }): void => { log.warn({ event: 'warning', code }, `${code}: ${message}`) }
      if (flags.mcpStdio) {
        const { runStdioGateway } = await import('../../node/gateways/mcp/stdio-gateway.ts')
        return runStdioGateway({ name: own?.name, mcpTools: own?.mcpTools, invite, listen, announce, dataDir, signal: interrupted, onWarning: warn }, systemPlatform())
      }
      const gateway = await startGateway({ ...own, invite, listen, announce, dataDir, logger: log }, systemPlatform())
      const { url, agent: { id, name } } = gateway
      try {
        await output.report({ id, name, url }, async () => output.lines(`Gateway "${name}" is ${id}`, `  url    ${url}`, `  token  ${own?.token === undefined ? 'run `reach gateway token`' : 'as given'}`, 'Ready.'))
        await untilAborted(interrupted)
      } finally {
        await gateway.stop()
      }
    })))
}
