import { Caller } from './caller.ts'
import { failureReply, leaving, unknownPath } from './failure.ts'
import { Shares } from './shares.ts'
import { Visit } from './visit.ts'
import type { Bodies } from './bodies.ts'
import type { Door, DoorParts, Reply } from './door.ts'
import type { Origins } from './origins.ts'
import type { Tokens } from './tokens.ts'
import type { Inbound } from './visit.ts'
import type { Agent } from '../../index.ts'
import type { GatewayOptions } from '../interface.ts'

/** Of callers with narrower rights. It is below the server's limit on connections, which cannot tell whose they are. */
const MAX_HELD = 1000
const REQUEST_ID = /^[\w.:=+/-]{1,128}$/

export interface EntranceParts extends DoorParts, Pick<GatewayOptions, 'publicUrl' | 'logger'> {
  agent: Agent
  basePath: string
  origins: Origins
  tokens: Tokens
  bodies: Bodies
  doors: Door[]
  /** Counts them by status. */
  replies: Record<number, number>
}

function toReply (answer: Reply | Response): Reply {
  if (!(answer instanceof Response)) { return answer }
  return { status: answer.status, headers: Object.fromEntries(answer.headers), body: (answer.body ?? undefined) as Reply['body'] }
}

/** The one path that every request takes to its door: Host, Origin, token, size, and on the way out, errors. */
export class Entrance {
  private readonly idPrefix: string
  private readonly held: Shares
  private requests = 0
  private isClosed = false

  constructor (private readonly parts: EntranceParts) {
    this.idPrefix = parts.random.bytes(6).toString('hex')
    this.held = new Shares(MAX_HELD, 'open requests and sockets', 'gateway requests', parts.events)
  }

  /** Never rejects. `pass` stands in for the doors, for a request that leaves HTTP behind. */
  async answer (inbound: Inbound, pass?: Door['serve']): Promise<Reply> {
    const { clock, origins, tokens, bodies, agent, publicUrl, basePath } = this.parts
    const startedAt = clock.monotonic()
    const { path, search } = this.split(inbound.target)
    let reply: Reply, caller: Caller | undefined, page: string | undefined
    try {
      const host = origins.checkHost(inbound.header('host'))
      const base = publicUrl ?? `${inbound.isSecure ? 'https' : 'http'}://${host}${basePath}`
      const origin = inbound.header('origin')
      if (origin !== undefined) { origins.checkOrigin(origin, base) }
      page = origin
      if (this.isClosed) { throw leaving() }
      const open = this.withoutToken(inbound, path, base)
      if (open !== undefined) {
        reply = await open
      } else {
        const found = tokens.identify(inbound)
        const { rights, expires } = found instanceof Promise ? await found : found
        caller = new Caller(agent, rights, { traceparent: inbound.header('traceparent'), tracestate: inbound.header('tracestate') })
        if (caller.isNarrow) { this.hold(caller, inbound) }
        const visit = new Visit({ clock, inbound, caller, path, search, base, expires, body: await bodies.read(inbound, caller) })
        reply = toReply(await (pass?.(visit) ?? this.route(visit)))
      }
    } catch (err) {
      // The agent reports any abort as CANCELLED.
      reply = failureReply(this.isClosed && inbound.opening.signal.aborted ? inbound.opening.signal.reason : err)
    }
    if (page !== undefined) { Object.assign(reply.headers, { 'access-control-allow-origin': page, 'access-control-expose-headers': '*', vary: 'origin' }) }
    return this.record(reply, inbound, path, caller, startedAt)
  }

  /** Takes no more requests. */
  close (): void {
    this.isClosed = true
  }

  private hold (caller: Caller, { opening }: Inbound): void {
    if (opening.isClosed) { return }
    this.held.take(caller)
    opening.onClose = () => { this.held.give(caller) }
  }

  /** A browser's question of what it may send, and what a door tells anyone. */
  private withoutToken (inbound: Inbound, path: string, base: string): Promise<Reply> | Reply | undefined {
    if (inbound.method === 'OPTIONS' && inbound.header('origin') !== undefined) {
      return { status: 204, headers: { 'access-control-allow-methods': 'GET, POST, DELETE', 'access-control-allow-headers': inbound.header('access-control-request-headers') ?? '' } }
    }
    return inbound.method === 'GET' && inbound.header('authorization') === undefined ? this.parts.doors.find(door => door.serves(path))?.greet?.(path, base) : undefined
  }

  /** The log leaves the query out, since it may hold a caller's data. */
  private record (reply: Reply, inbound: Inbound, path: string, caller: Caller | undefined, startedAt: number): Reply {
    const { clock, logger, replies } = this.parts
    const { status, headers } = reply
    const [requestId, traceId] = [this.idOf(inbound), caller?.traceId]
    headers['x-request-id'] = requestId
    if (traceId !== undefined) { headers['reach-trace-id'] = traceId }
    replies[status] = (replies[status] ?? 0) + 1
    logger?.debug({ event: 'request', requestId, traceId, caller: caller?.name, status, ms: clock.monotonic() - startedAt }, `${inbound.method} ${path.slice(0, 512)} ${status}`)
    return reply
  }

  private route (visit: Visit): ReturnType<Door['serve']> {
    const door = this.parts.doors.find(door => door.serves(visit.path))
    if (door !== undefined) { return door.serve(visit) }
    throw unknownPath(visit.path)
  }

  private idOf (inbound: Inbound): string {
    const given = inbound.header('x-request-id')
    return given !== undefined && REQUEST_ID.test(given) ? given : `${this.idPrefix}-${++this.requests}`
  }

  /** A framework may or may not have taken the base path off. */
  private split (target: string): { path: string, search: string } {
    const { basePath } = this.parts
    const at = target.indexOf('?')
    const path = at < 0 ? target : target.slice(0, at)
    return { path: basePath !== '' && path.startsWith(`${basePath}/`) ? path.slice(basePath.length) : path, search: at < 0 ? '' : target.slice(at) }
  }
}
