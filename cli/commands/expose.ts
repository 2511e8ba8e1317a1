import { collect, collectPairs, withBasics, withLog } from '../flags.ts'
import { action } from '../invocation.ts'
import type { ExposeFlags, Kind } from '../exposing.ts'
import type { Command } from 'commander'

function withAgent (command: Command): Command {
  return withLog(withBasics(command)
    .optionsGroup('Its agent:')
    .option('--name <name>', 'its name among the members (default: expose)')
    .option('--invite <invite>', 'needed for the first start only, and not beside the hub (or REACH_INVITE)')
    .option('--allow-tenant <tenant>', 'another tenant that may call it; may be repeated', collect)
    .option('--listen <multiaddr>', 'where other agents connect; may be repeated (default: any free port)', collect)
    .option('--announce <multiaddr>', 'where they should dial, if elsewhere', collect)
    .option('--data-dir <folder>', 'where its key and its tasks are kept (default: under REACH_HOME)'))
}

function finish (kind: Kind, command: Command): void {
  withAgent(command
    .option('--prefix <text>', 'goes before each name, as in docs.')
    // eslint-disable-next-line no-template-curly-in-string -- it is the syntax that is shown
    .option('--header <header>', 'as in \'Authorization: Bearer ${TOKEN}\', where the variable is read here; may be repeated', collect)
    .option('--attribute <key=value>', 'what callers can choose it by; may be repeated', collectPairs)
    .option('--timeout <duration>', 'for callers that set none (default: 5m)')
    .option('--concurrency <calls>', 'how many calls of each capability run at once', Number)
    .option('--rate <calls>', 'how many may start in a second', Number)
    .option('--idempotent', 'running a call twice does no harm, so one that is cut short moves to a replica'))
    .action(action<ExposeFlags>(async invocation => (await import('../exposing.ts')).exposeByFlags(kind, invocation)))
}

function withOnly (command: Command, what: string): Command {
  return command.option('--only <names>', `just these ${what}, with commas between; * is any text`, collect)
}

function withServerId (command: Command): Command {
  return command.option('--server-id <id>', 'servers with the same one are replicas, and no others; needed for replicas on different hosts or ports')
}

export function register (program: Command): void {
  const expose = program.command('expose')
    .summary('put an MCP server, A2A agent, HTTP endpoint or gRPC service on the network')
    .description('Run an agent that provides what another program does, until SIGINT or SIGTERM. `reach expose FILE` does so for several.')

  finish('mcp', withServerId(withOnly(expose.command('mcp'), 'tools'))
    .description('Provide the tools of an MCP server.')
    .usage('[options] URL | [options] -- COMMAND...')
    .argument('<server...>', 'its URL, or after --, the command that starts it')
    .option('--env <name[=value]>', 'a variable for the command, which otherwise gets only HOME, PATH and the like; may be repeated', collect)
    .option('--cwd <folder>', 'where the command runs'))

  finish('a2a', withServerId(withOnly(expose.command('a2a'), 'skills'))
    .description('Provide the skills of an A2A agent.')
    .argument('<url>', 'of the agent, or of its card')
    .option('--stream', 'every answer is a stream (default: only those that come in chunks)')
    .option('--no-stream', 'every answer is one value'))

  finish('http', expose.command('http')
    .description('Provide an HTTP endpoint as one capability.')
    .argument('<capability>', 'its name on the network')
    .argument('<url>', 'a {field} in its path or query is filled from the input')
    .option('--method <method>', 'default: POST')
    .option('--codec <codec>', 'json, xml, msgpack, text, or a module whose default export is a codec (default: json)')
    .option('--description <text>', 'what it does, for people and for `reach ask`'))

  finish('grpc', withOnly(expose.command('grpc'), 'methods')
    .description('Provide the methods of a gRPC service, each named as in package.Service.Method.')
    .argument('<address>', 'HOST:PORT, or grpcs://HOST:PORT for TLS')
    .requiredOption('--proto <file>', 'the file that defines it')
    .option('--include <folder>', 'where its imports are; may be repeated', collect))

  withAgent(expose.command('file', { isDefault: true })
    .description('Provide all that a YAML file lists. The word "file" may be left out.')
    .argument('<file>'))
    .action(action<ExposeFlags>(async invocation => (await import('../exposing.ts')).exposeByFile(invocation)))
}
