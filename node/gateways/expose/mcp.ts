import { INVALID_PARAMS, ProtocolError, SdkErrorCode, SdkHttpError, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { waitUpTo } from '../../../protocols/clock.ts'
import { SECOND } from '../../../protocols/limits.ts'
import { ReachError, codeOf, messageOf } from '../../../protocols/reach-error.ts'
import { checkNumbers } from '../../json.ts'
import { fromToolResult, provideOptionsOf } from '../mcp/convention.ts'
import { cut, notSent, refused } from './failures.ts'
import { launchOf } from './launch.ts'
import { NO_TIMEOUT, STREAM_ENDED, dial, spawn } from './mcp-transports.ts'
import type { McpUpstream } from './interface.ts'
import type { Connect, Keeper, Operation } from './upstream.ts'
import type { CallToolResult, Client, Tool } from '@modelcontextprotocol/client'

function textOf ({ data }: SdkHttpError): string {
  return String(data.text ?? '').trim()
}

function failure (err: unknown, { clock }: Keeper): unknown {
  if (err instanceof SdkHttpError) {
    const text = textOf(err)
    // A server that has restarted knows no session. The specification says 404, and many say 400.
    return err.status === 404 || (err.status === 400 && /session|not initialized/i.test(text)) ? notSent('its session has ended') : refused(err.status, text, clock)
  }
  if (codeOf(err) === SdkErrorCode.ConnectionClosed || codeOf(err) === STREAM_ENDED || err instanceof TypeError) { return cut(messageOf(err)) }
  if (!(err instanceof ProtocolError)) { return err }
  // The client reports a result that does not fit the tool's schema as if the server had refused the input.
  if (/structured content/i.test(err.message)) { return new ReachError('INVALID_OUTPUT', err.message) }
  return new ReachError(err.code === INVALID_PARAMS ? 'INVALID_INPUT' : 'HANDLER_FAILED', err.message, { details: { rpc: { code: err.code, data: err.data } } })
}

function dialFailure (err: Error, { clock }: Keeper): unknown {
  if (err instanceof SdkHttpError) { return refused(err.status, textOf(err), clock) }
  return err.cause instanceof ReachError ? err.cause : err
}

/** The SDK rounds a large integer as it reads. A server should repeat its structured content as text, where the number is still whole. */
function checkExact ({ content, structuredContent }: CallToolResult): void {
  try {
    for (const block of content) { if (block.type === 'text') { checkNumbers(block.text, structuredContent, 'the tool\'s structured content') } }
  } catch (err) {
    throw new ReachError('INVALID_OUTPUT', messageOf(err))
  }
}

function operationOf (tool: Tool, client: Client, keeper: Keeper): Operation {
  return {
    name: tool.name,
    options: provideOptionsOf(tool),
    async run (input, { signal, progress, metadata, trace }) {
      if (client.transport === undefined) { throw notSent('it has stopped') }
      const request = { name: tool.name, arguments: input as Record<string, unknown>, _meta: trace }
      const result = await client.callTool(request, { signal, onprogress: progress, timeout: NO_TIMEOUT, toolDefinition: tool }).catch(err => { throw failure(err, keeper) })
      checkExact(result)
      return fromToolResult(result, metadata)
    }
  }
}

export async function connectMcp (settings: McpUpstream): Promise<Connect> {
  const { mcp } = settings
  const launch = await launchOf(mcp, settings)
  return async keeper => {
    const client = typeof mcp === 'string'
      ? await dial(new URL(mcp), settings, keeper).catch(err => { throw dialFailure(err, keeper) })
      : await spawn(mcp, settings, keeper)
    const { name, title } = client.getServerVersion() ?? {}
    return {
      identity: ['mcp', name, title, client.getInstructions(), launch],
      isPolled: typeof mcp === 'string',
      async list (signal) {
        if (client.transport === undefined) { throw notSent('it has stopped') }
        const { tools } = await client.listTools(undefined, { signal, timeout: NO_TIMEOUT, cacheMode: 'bypass' })
        return tools.map(tool => operationOf(tool, client, keeper))
      },
      async close () {
        const { transport } = client
        if (transport instanceof StreamableHTTPClientTransport) { await waitUpTo(keeper.clock, SECOND, transport.terminateSession()) }
        await client.close()
      }
    }
  }
}
