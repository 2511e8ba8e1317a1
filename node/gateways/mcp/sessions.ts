import { ProtocolErrorCode, WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server'
import { ReachError } from '../../../protocols/reach-error.ts'
import { ToolServer } from './tool-server.ts'
import type { ToolServerParts } from './tool-server.ts'
import type { DoorParts } from '../core/door.ts'
import type { Opening } from '../core/traffic.ts'
import type { Visit } from '../core/visit.ts'
import type { HandleRequestOptions, RequestId } from '@modelcontextprotocol/server'

export const MAX_SESSIONS = 1024

interface Session {
  owner: string
  server: ToolServer
  transport: WebStandardStreamableHTTPServerTransport
  /** Of the request on which its client waits for news. */
  listening?: Opening
}

/** The transport would hold a cancelled request, and its stream, until it is answered. With the stream closed first, nobody hears this answer. */
function forget (transport: Session['transport'], id: RequestId): void {
  transport.closeSSEStream(id)
  transport.send({ jsonrpc: '2.0', id, error: { code: ProtocolErrorCode.InternalError, message: 'cancelled' } }).catch(() => {})
}

/** The 2025 revisions need a session, to cancel a call and to hear that the tools have changed. */
export class McpSessions {
  /** The least recently used comes first. */
  private readonly open = new Map<string, Session>()

  constructor (private readonly parts: ToolServerParts & Pick<DoorParts, 'random'>) {}

  async begin ({ caller }: Visit, request: Request, options: HandleRequestOptions): Promise<Response> {
    this.makeRoom()
    const id = this.parts.random.bytes(24).toString('base64url')
    const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => id })
    const server = new ToolServer({ ...this.parts, onCancelled: ({ mcpReq }) => { forget(transport, mcpReq.id) } })
    server.server.onclose = () => { this.open.delete(id) }
    this.open.set(id, { owner: caller.id, server, transport })
    await server.connect(transport)
    const response = await transport.handleRequest(request, options)
    if (!response.ok) { await server.close() }
    return response
  }

  /** Undefined if the caller has no such session. */
  async resume (id: string, { caller, facts }: Visit, request: Request, options: HandleRequestOptions): Promise<Response | undefined> {
    const session = this.open.get(id)
    if (session?.owner !== caller.id) { return undefined }
    this.open.delete(id)
    this.open.set(id, session)
    const response = await session.transport.handleRequest(request, options)
    if (request.method === 'GET' && response.ok) { session.listening = facts.inbound.opening }
    return response
  }

  announce (): void {
    for (const { server } of this.open.values()) { server.announce() }
  }

  endListening (): void {
    for (const { transport } of this.open.values()) { transport.closeStandaloneSSEStream() }
  }

  async close (): Promise<void> {
    await Promise.all(Array.from(this.open.values(), async ({ server }) => server.close()))
  }

  /** Most clients never end their sessions, so one that is neither calling nor listening gives way. */
  private makeRoom (): void {
    if (this.open.size < MAX_SESSIONS) { return }
    this.parts.events.refuse('mcp sessions')
    for (const [id, { server, listening }] of this.open) {
      if (server.running > 0 || listening?.isClosed === false) { continue }
      this.open.delete(id)
      void server.close()
      return
    }
    throw new ReachError('OVERLOADED', `the gateway has ${MAX_SESSIONS} MCP sessions in use, which is its limit.`)
  }
}
