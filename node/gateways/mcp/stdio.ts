import { once } from 'node:events'
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio'
import { waitUpTo } from '../../../protocols/clock.ts'
import { MAX_VALUE_BYTES, SECOND } from '../../../protocols/limits.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import { Caller } from '../core/caller.ts'
import { Rights } from '../core/rights.ts'
import { checkedLines } from './lines.ts'
import { ToolServer } from './tool-server.ts'
import { Toolbox } from './toolbox.ts'
import type { McpOptions } from './interface.ts'
import type { Access } from './tool-server.ts'
import type { Agent } from '../../index.ts'
import type { DoorParts } from '../core/door.ts'
import type { Readable, Writable } from 'node:stream'

/** Some clients list the tools once and never again, so a first list waits this long for the agent to join. */
const JOIN_WAIT = 3 * SECOND

export interface StdioParts extends Pick<DoorParts, 'clock' | 'events'> {
  input: Readable
  output: Writable
  /** Ends the serving, as the end of the input does. */
  signal: AbortSignal
}

/** MCP on a pair of streams, for the program that started this one, which needs no token. It answers before `joining` resolves. */
export async function serveOnStreams (joining: Promise<Agent>, { mcpTools }: McpOptions, { clock, events, input, output, signal }: StdioParts): Promise<void> {
  let access: Access | undefined, server: ToolServer | undefined
  let saidNone = false
  const joined = joining.then(async agent => {
    const toolbox = new Toolbox(agent, events, () => { server?.announce() })
    await toolbox.follow()
    access = { caller: new Caller(agent, new Rights('owner')), toolbox }
    if (saidNone) { server?.announce() }
  })
  const over = Promise.withResolvers<void>()
  const patience = waitUpTo(clock, JOIN_WAIT, Promise.race([joined, over.promise]))
  const accessNow = async (): Promise<Access | ReachError> => {
    await patience
    saidNone = access === undefined
    return access ?? new ReachError('UNAVAILABLE', 'the gateway has not joined its network yet, and keeps trying. Is the hub running?')
  }
  // A client that has gone needs no answer.
  const lines = checkedLines(answer => { transport.send(answer).catch(() => {}) })
  const fail = (err: Error): void => { lines.destroy(err) }
  const transport = new StdioServerTransport(input.on('error', fail).pipe(lines), output, { maxBufferSize: MAX_VALUE_BYTES })
  const serving = serveStdio(() => (server = new ToolServer({ clock, events, searches: mcpTools === 'search', access: accessNow })), {
    transport,
    onerror: ({ message }) => { events.emit('warning', { code: 'INVALID_INPUT', message: `MCP: ${message}` }) }
  })
  const { onclose } = transport
  transport.onclose = () => {
    onclose?.()
    over.resolve()
  }
  joined.catch(over.reject)
  try {
    if (!signal.aborted) { await Promise.race([over.promise, once(signal, 'abort')]) }
  } finally {
    input.off('error', fail).unpipe(lines)
    access?.toolbox.close()
    await serving.close()
  }
}
