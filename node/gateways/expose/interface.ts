import type { Adapter, ProvideOptions } from '../../interface.ts'

/** Turns values into HTTP bodies, and back. */
export interface Codec {
  /** Sent as `Content-Type` and `Accept`. */
  contentType: string
  encode(value: unknown): Uint8Array | string
  decode(body: Uint8Array, contentType: string): unknown
}

export type ExposeEvent =
  /** The capabilities that are provided have changed. */
  | { type: 'provided', capabilities: string[] }
  /** The upstream is down, or something of it is left out. */
  | { type: 'warning', message: string }
  /** A line that a child process wrote to its standard error. */
  | { type: 'stderr', message: string }

interface Common extends Pick<ProvideOptions, 'version' | 'attributes' | 'idempotent' | 'timeout' | 'concurrency' | 'queue' | 'rate' | 'weight'> {
  /** Goes before each name, as in `docs.`. */
  prefix?: string
  /** Sent with each request. For gRPC, its metadata. */
  headers?: Record<string, string>
  /** As at a caller, but applied here, for every caller. `capability` includes the prefix. */
  adapters?: Array<Pick<Adapter, 'capability' | 'input' | 'output'>>
  onEvent?(event: ExposeEvent): void
}

interface Several {
  /** The upstream's own names, in which `*` stands for any text. Default: all. */
  only?: string[]
}

interface Identified {
  /** Servers with the same one are replicas, and no others. Default: made from what the server says of itself, and from where and how it is reached. */
  serverId?: string
}

export interface McpUpstream extends Common, Several, Identified {
  /** A URL, or a command and its arguments. */
  mcp: string | string[]
  /** For a command, which gets only `HOME`, `LOGNAME`, `PATH`, `SHELL`, `TERM` and `USER` of this process's variables. */
  env?: Record<string, string>
  cwd?: string
}

export interface A2aUpstream extends Common, Several, Identified {
  /** The agent's URL, or that of its card. */
  a2a: string
  /** Whether answers are streams. Default: only those that come in chunks. */
  stream?: boolean
}

export interface HttpUpstream extends Common, Pick<ProvideOptions, 'description' | 'examples' | 'input' | 'output' | 'streams'> {
  /** A `{field}` in its path or query is filled from the input. */
  http: string
  capability: string
  /** Default: `POST`. */
  method?: string
  /** Default: requests in JSON, and replies by their `Content-Type`. */
  codec?: 'json' | 'xml' | 'msgpack' | 'text' | Codec
}

export interface GrpcUpstream extends Common, Several {
  /** `HOST:PORT`, or `grpcs://HOST:PORT` for TLS. */
  grpc: string
  proto: string
  /** Where the file's imports are, beside its own folder. */
  include?: string[]
}

export type ExposeOptions = McpUpstream | A2aUpstream | HttpUpstream | GrpcUpstream

export interface Exposed extends AsyncDisposable {
  /** What is provided now. None while the upstream is down. */
  readonly capabilities: string[]
  /** Withdraws, waits for running calls to end or for `grace` milliseconds, and ends a child process. Stopping the agent does so too. */
  stop(options?: { grace?: number }): Promise<void>
}
