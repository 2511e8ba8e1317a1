import type { McpOptions } from './mcp/interface.ts'
import type { EventMap, Listener } from '../../protocols/events.ts'
import type { JwtOptions } from '../http/jwt-settings.ts'
import type { HttpAccess } from '../http/settings.ts'
import type { Agent, AgentOptions, Logger } from '../index.ts'
import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Duplex } from 'node:stream'

/** What a caller may do, within what the gateway's agent may. A list that is left out allows nothing. */
export interface Grants {
  /** Capabilities, where `*` stands for any text. */
  call?: string[]
  provide?: string[]
  /** Topic patterns. */
  publish?: string[]
  subscribe?: string[]
  /** Other tenants that it may call into. */
  tenants?: string[]
  /** The names under which it may join as an agent of its own, given an invite. */
  join?: string[]
}

/** A caller with narrower rights than the holder of the gateway's own token. It has a `token` or a `jwt`. */
export interface CallerOptions extends Grants {
  name: string
  token?: string
  /** Whether it may read `/metrics`. */
  metrics?: boolean
  /** Each subject of this issuer is a caller of its own, with these rights. The first entry that admits a JWT counts. */
  jwt?: JwtOptions
}

export interface GatewayOptions extends HttpAccess, McpOptions, Partial<Pick<AgentOptions, 'name' | 'invite' | 'listen' | 'announce' | 'dataDir' | 'store' | 'allowedTenants' | 'adapters'>> {
  /** An agent of yours to act as, which the gateway then leaves running. Default: one that it starts, named `gateway`. */
  agent?: Agent
  /** Default: 8502. False opens none, for a gateway that is mounted in your own server. */
  port?: number | false
  /** Default: 127.0.0.1. */
  host?: string
  /** It may do all that the agent may. Default: `REACH_GATEWAY_TOKEN`, or else one that is made and kept under `REACH_HOME`. */
  token?: string
  callers?: CallerOptions[]
  /** Names that it answers to, besides loopback's. Addresses pass too, unless it listens on loopback. */
  hosts?: string[]
  /** Other origins whose pages may use it, such as `https://app.example.com`. */
  origins?: string[]
  /** Where it is mounted, such as `/reach`. */
  basePath?: string
  /** Its URL as clients know it, if a proxy stands between. */
  publicUrl?: string
  /** In bytes, for a request's body and for a WebSocket message. Default: 64 MiB. */
  maxBody?: number
  /** How many milliseconds the client of a cut stream has to resume it, before its call is cancelled. Default: 10 seconds. */
  resumeWindow?: number
  /** Told of what the gateway turns away, and at `debug` of each request. An agent that it starts logs there too. Default: none. */
  logger?: Logger
}

export interface Gateway extends AsyncDisposable {
  readonly agent: Agent
  /** Undefined if it has no port of its own. */
  readonly url: string | undefined
  readonly token: string
  /** For a server of web requests, such as Hono. */
  fetch(request: Request): Promise<Response>
  /** For a `node:http` server, or Express. */
  listener(request: IncomingMessage, response: ServerResponse): void
  /** For a `node:http` server's `upgrade` event. */
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void
  /** The gateway's own events. The agent has its own. Returns a function that stops listening. */
  on<Event extends 'refusal' | 'warning'>(event: Event, listener: Listener<Event>): () => void
  /** How much each of the gateway's bounds and checks has turned away. */
  stats(): { refusals: Record<EventMap['refusal']['bound'], number> }
  /** Takes no more requests, and gives those under way `grace` milliseconds. Default: 10 seconds. */
  stop(options?: { grace?: number }): Promise<void>
}
