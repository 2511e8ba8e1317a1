// Run as a program, this file is the stock server on standard input and output.
import { setMaxListeners } from 'node:events'
import { createServer } from 'node:http'
import { fileURLToPath } from 'node:url'
import { oursAlone } from '../harness/deploy.js'
import { echoLoop, latencies } from '../harness/load.js'
import { HOST, LISTEN, listenOnLoopback } from '../harness/loopback.js'
import { payloads } from '../harness/payloads.js'
import { atMost } from '../harness/report.js'
import { interleave, median, percentile } from '../harness/rounds.js'

const SELF = fileURLToPath(import.meta.url)
export const REACH = fileURLToPath(new URL('../../dist/cli/reach.js', import.meta.url))
const TOKEN = 'bench'
export const AUTHORIZATION = `Bearer ${TOKEN}`
const WARM_UP_CALLS = 3000
const ROUND = 300

// The same tool is called directly, as a capability of an agent, and as the stock server behind `expose`.
const measure = (transport, revision, kind = 'small') => oursAlone(async ({ scope, rounds }, ours) => {
  const start = (name, ...args) => scope.worker(name).run(import.meta.url, ...args)
  const invite = await ours.startBroker(scope)
  await start('provider', 'provideEcho', invite)
  await start('exposer', 'exposeStock', invite)
  const [stock, gateway] = transport === 'http'
    ? [await start('stock', 'serveStock'), await start('gateway', 'serveGateway', invite)]
    : [[SELF], [REACH, 'gateway', '--mcp-stdio', '--invite', invite, '--listen', ...LISTEN]]
  const client = scope.worker('client')
  await client.run(import.meta.url, 'connect', { stock, gateway }, revision)
  const ways = [['directly', 'stock', 'echo'], ['to an agent', 'gateway', 'agent--echo'], ['to the exposed server', 'gateway', 'echo']]
  const times = await interleave(ways, rounds, ([, server, tool], { warmUp }) => client.run(import.meta.url, warmUp ? 'warmUp' : 'timeCalls', server, tool, kind))
  const [direct, ...through] = times.map((samples, index) => ({ call: ways[index][0], 'p50 ms': median(samples.map(median)), 'p99 ms': percentile(samples.flat(), 99) }))
  const rows = through.map(row => ({ ...row, 'added ms': row['p50 ms'] - direct['p50 ms'] }))
  return {
    title: `one tool call at a time, ${kind === 'small' ? '250 B' : '1 MiB'} each way, by the official client over ${transport} at ${revision}`,
    rows: [direct, ...rows],
    targets: kind === 'small' ? rows.map(row => atMost(`ms added ${row.call}`, row['added ms'], 2)) : []
  }
})

export const cases = {
  'http-2026': measure('http', '2026-07-28'),
  'http-2025': measure('http', '2025-11-25'),
  stdio: measure('stdio', '2026-07-28'),
  large: measure('http', '2026-07-28', 'ascii')
}

async function stockFactory () {
  const [{ McpServer }, { z }] = await Promise.all([import('@modelcontextprotocol/server'), import('zod')])
  const inputSchema = z.looseObject({ id: z.number() })
  return () => {
    const server = new McpServer({ name: 'stock', version: '1.0.0' })
    server.registerTool('echo', { inputSchema }, input => ({ content: [{ type: 'text', text: JSON.stringify(input) }], structuredContent: input }))
    return server
  }
}

// A client of 2025 gets a session, as it does from the gateway.
export async function serveStock () {
  const [sdk, { getRequestListener }, factory] = await Promise.all([import('@modelcontextprotocol/server'), import('@hono/node-server'), stockFactory()])
  const modern = sdk.createMcpHandler(factory)
  const session = new sdk.WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => crypto.randomUUID() })
  await factory().connect(session)
  const server = createServer(getRequestListener(request => request.headers.has('mcp-method') ? modern.fetch(request) : session.handleRequest(request)))
  return `http://${HOST}:${await listenOnLoopback(server)}`
}

async function join (name, invite) {
  const { createAgent } = await import('../../dist/node/index.js')
  return createAgent({ name, invite, listen: LISTEN })
}

export async function provideEcho (state, invite) {
  await (await join('provider', invite)).provide('agent.echo', { input: { type: 'object', properties: { id: { type: 'number' } }, required: ['id'] } }, input => input)
}

export async function exposeStock (state, invite) {
  const { expose } = await import('../../dist/node/gateways/index.js')
  await expose(await join('exposer', invite), { mcp: [process.execPath, SELF] })
}

export async function serveGateway (state, invite) {
  const { createGateway } = await import('../../dist/node/gateways/index.js')
  return (await createGateway({ invite, listen: LISTEN, host: HOST, port: 0, token: TOKEN })).url
}

// A client of 2025 gives every request one signal, whose listeners go only when they are collected. Node would warn of each past 1,500.
function quietFetch (url, init) {
  if (init?.signal) { setMaxListeners(0, init.signal) }
  return fetch(url, init)
}

// A server is a URL, or the arguments that start it.
export async function connect (state, servers, revision) {
  const [{ Client, StreamableHTTPClientTransport }, { StdioClientTransport }] = await Promise.all([import('@modelcontextprotocol/client'), import('@modelcontextprotocol/client/stdio')])
  for (const [name, server] of Object.entries(servers)) {
    const client = state[name] = new Client({ name: 'bench', version: '1.0.0' }, { versionNegotiation: { mode: revision.startsWith('2026') ? { pin: revision } : 'legacy' } })
    await client.connect(typeof server === 'string'
      ? new StreamableHTTPClientTransport(new URL(`${server}/mcp`), { fetch: quietFetch, requestInit: { headers: { authorization: AUTHORIZATION } } })
      : new StdioClientTransport({ command: process.execPath, args: server, env: process.env }))
    await client.listTools()
  }
}

const caller = (client, name) => async input => (await client.callTool({ name, arguments: input })).structuredContent

// The SDK's code takes thousands of calls to be compiled, in each process on the way.
export function warmUp (state, server, name, kind) {
  return echoLoop(caller(state[server], name), payloads(state, kind), 8, calls => calls < (kind === 'small' ? WARM_UP_CALLS : 16))
}

export function timeCalls (state, server, name, kind) {
  return latencies(caller(state[server], name), payloads(state, kind), { duration: ROUND })
}

if (process.argv[1] === SELF) { (await import('@modelcontextprotocol/server/stdio')).serveStdio(await stockFactory()) }
