import { ProtocolErrorCode, createMcpHandler, isInitializeRequest, isLegacyRequest } from '@modelcontextprotocol/server'
import { z } from 'zod'
import { messageOf } from '../../../protocols/reach-error.ts'
import { valueReply } from '../core/failure.ts'
import { gather } from './gather.ts'
import { McpSessions } from './sessions.ts'
import { ToolServer } from './tool-server.ts'
import { Toolbox } from './toolbox.ts'
import { untilLapse } from './until-lapse.ts'
import type { McpOptions } from './interface.ts'
import type { Access, ToolServerParts } from './tool-server.ts'
import type { DoorParts, Reply } from '../core/door.ts'
import type { LoadedDoor } from '../core/lazy-door.ts'
import type { Visit } from '../core/visit.ts'
import type { AuthInfo, McpHttpHandler, Tool } from '@modelcontextprotocol/server'

const LISTEN = 'subscriptions/listen'
const SESSION_NOT_FOUND = -32001

const methodOf = z.object({ method: z.string(), params: z.object({ name: z.string().optional() }).optional() })

/** What the SDK carries from a request to its server and handlers. */
type Carried = Access & { called?: Tool }

function carried (authInfo: AuthInfo | undefined): Carried {
  return authInfo?.extra as unknown as Carried
}

function refusal (status: number, code: number, message: string): Reply {
  return valueReply({ jsonrpc: '2.0', id: null, error: { code, message } }, status)
}

/** MCP over Streamable HTTP. A request of the 2026 revision stands alone, and so does an older one that has no session. */
export class McpDoor implements LoadedDoor {
  private readonly toolbox: Toolbox
  private readonly sessions: McpSessions
  private readonly alone: McpHttpHandler
  /** Subscriptions never end by themselves, so they are kept apart from the calls that a stopping gateway waits for. */
  private readonly news: McpHttpHandler
  private readonly searches: boolean
  private readonly clock: DoorParts['clock']

  constructor ({ agent, clock, random, events }: DoorParts, { mcpTools }: McpOptions) {
    this.clock = clock
    this.searches = mcpTools === 'search'
    const parts: ToolServerParts = { clock, events, searches: this.searches, access: ({ http }) => carried(http?.authInfo) }
    this.sessions = new McpSessions({ ...parts, random })
    this.alone = createMcpHandler(({ authInfo }) => new ToolServer(parts, carried(authInfo).called))
    this.news = createMcpHandler(() => new ToolServer(parts))
    this.toolbox = new Toolbox(agent, events, () => {
      this.news.notify.toolsChanged()
      this.sessions.announce()
    })
  }

  async serve (visit: Visit): Promise<Reply | Response> {
    let parsedBody: unknown
    try {
      parsedBody = visit.json()
    } catch (err) {
      return refusal(400, ProtocolErrorCode.ParseError, messageOf(err))
    }
    const [{ caller }, { toolbox }, request] = [visit, this, visit.request()]
    const { method, params } = methodOf.safeParse(parsedBody).data ?? {}
    const listens = visit.method === 'GET' || method === LISTEN
    if (listens) { await toolbox.follow() }
    const called = method === 'tools/call' && !this.searches ? await toolbox.find(caller, params?.name ?? '').catch(() => {}) : undefined
    const options = { parsedBody, authInfo: { token: '', clientId: caller.name, scopes: [], extra: { caller, toolbox, visit, called: called?.definition } satisfies Carried } }
    const session = visit.header('mcp-session-id')
    const begins = method === 'initialize' && isInitializeRequest(parsedBody)
    const isInSession = (session !== undefined || begins) && await isLegacyRequest(request, parsedBody)
    if (isInSession && begins) { return this.sessions.begin(visit, request, options) }
    const handler = method === LISTEN ? this.news : this.alone
    const response = await (isInSession ? this.sessions.resume(String(session), visit, request, options) : handler.fetch(request, options))
    if (response === undefined) { return refusal(404, SESSION_NOT_FOUND, 'the gateway has no such session. Initialize again.') }
    if (listens) { return untilLapse(response, visit) }
    return method === 'tools/call' ? gather(response, this.clock) : response
  }

  async drain (): Promise<void> {
    this.toolbox.close()
    this.sessions.endListening()
    await this.news.close()
  }

  async close (): Promise<void> {
    await Promise.all([this.alone.close(), this.sessions.close()])
  }
}
