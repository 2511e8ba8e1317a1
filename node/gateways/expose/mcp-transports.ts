import { Client, ProtocolError, SSEClientTransport, StreamableHTTPClientTransport, isJSONRPCRequest } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { quote } from '../../../protocols/field-path.ts'
import { KiB, MAX_VALUE_BYTES } from '../../../protocols/limits.ts'
import { ReachError, codeOf, messageOf } from '../../../protocols/reach-error.ts'
import { VERSION } from '../../version.ts'
import { confinedFetch } from './confined-fetch.ts'
import type { McpUpstream } from './interface.ts'
import type { Keeper } from './upstream.ts'
import type { Transport } from '@modelcontextprotocol/client'
import type { Readable } from 'node:stream'

/** The SDK's own limit of a minute is put out of the way: signals end its waits. */
export const NO_TIMEOUT = 2 ** 31 - 1
/** The JSON-RPC code that stands in for an answer whose stream ended without it. It is never on the wire. */
export const STREAM_ENDED = -31_999
const LAST_WORDS = 2 * KiB
const LONGEST_LINE = 64 * KiB

/** Left alone, a request whose stream is cut waits for its timeout. The client ignores this error for one that was answered. */
class WatchfulTransport extends StreamableHTTPClientTransport {
  override async send (...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message) || message.method !== 'tools/call') { return super.send(message, options) }
    const onRequestStreamEnd = (): void => { this.onmessage?.({ jsonrpc: '2.0', id: message.id, error: { code: STREAM_ENDED, message: 'its stream ended' } }) }
    return super.send(message, { ...options, onRequestStreamEnd })
  }
}

async function open (transport: Transport, mode: 'legacy' | 'auto', { signal, check }: Keeper): Promise<Client> {
  const client = new Client({ name: 'agent-reach', version: VERSION }, {
    versionNegotiation: { mode },
    listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: check } }
  })
  const close = (): void => { transport.close().catch(() => {}) }
  signal.addEventListener('abort', close)
  try {
    await client.connect(transport, { signal, timeout: NO_TIMEOUT })
  } catch (err) {
    await transport.close()
    throw err
  } finally {
    signal.removeEventListener('abort', close)
  }
  client.onclose = check
  return client
}

/** A URL that ends in `/sse` is taken for the transport of 2024, whose session ends with its one stream. */
export async function dial (url: URL, { headers = {} }: McpUpstream, keeper: Keeper): Promise<Client> {
  const fetch = confinedFetch(url.origin, headers)
  const isOld = /\/sse\/?$/.test(url.pathname)
  const transport: Transport = isOld ? new SSEClientTransport(url, { fetch }) : new WatchfulTransport(url, { fetch })
  const client = await open(transport, isOld ? 'legacy' : 'auto', keeper)
  const { onerror } = transport
  transport.onerror = err => {
    onerror?.(err)
    if (isOld && 'event' in err) { void client.close() }
    keeper.check()
  }
  return client
}

/** The old handshake is tried first, since the SDK's way of finding out starts the server twice. */
export async function spawn ([command, ...args]: string[], { env, cwd }: McpUpstream, keeper: Keeper): Promise<Client> {
  let said = ''
  const start = async (mode: 'legacy' | 'auto'): Promise<Client> => {
    const transport = new StdioClientTransport({ command, args, env, cwd, stderr: 'pipe', maxBufferSize: 2 * MAX_VALUE_BYTES })
    let partial = ''
    const stderr = transport.stderr as Readable
    stderr.setEncoding('utf8').on('end', () => { if (partial !== '') { keeper.stderr(partial) } }).on('data', (text: string) => {
      const lines = (partial + text).split(/\r?\n/)
      partial = lines.at(-1) as string
      if (partial.length > LONGEST_LINE) { partial = '' } else { lines.pop() }
      for (const line of lines) { keeper.stderr(line) }
      said = (said + text).slice(-LAST_WORDS)
    })
    return open(transport, mode, keeper)
  }
  try {
    return await start('legacy').catch(async err => { if (err instanceof ProtocolError) { return start('auto') } else { throw err } })
  } catch (err) {
    if (codeOf(err) === 'ENOENT') { throw new ReachError('INVALID_CONFIG', `cannot run ${quote(command)}: there is no such program${cwd === undefined ? '' : `, or no folder ${cwd}`}.`) }
    throw new ReachError('UNAVAILABLE', `${quote(command)} did not start as an MCP server: ${messageOf(err)}.${said.trim() === '' ? '' : ` It said: ${said.trim().replace(/\s+/g, ' ')}`}`)
  }
}
