export interface Endpoint {
  host: string
  port: number
}

export interface SocketListener {
  data(bytes: Uint8Array): void
  /** `write` may be called again. */
  drain(): void
  /** Called once, last. With no error, the socket was closed in order. */
  close(error?: Error): void
}

/** One TCP connection. */
export interface Socket {
  readonly local: Endpoint
  readonly remote: Endpoint
  /** Starts reading. Nothing that arrived before is lost. */
  attach(listener: SocketListener): void
  /** Sends the pieces in one write. False asks the writer to wait for `drain`. */
  write(pieces: Uint8Array[]): boolean
  pause(): void
  resume(): void
  /** Sends what is buffered, then closes both directions. */
  end(): void
  /** Closes at once, dropping what is buffered. */
  destroy(): void
}

export interface Server {
  readonly local: Endpoint
  /** Stops accepting. Accepted sockets stay open. */
  close(): void
}

export interface ConnectOptions {
  signal: AbortSignal
  /** Binds the socket first, so that the port can be used again, as hole punching needs. 0 takes any port. */
  localPort?: number
}

export interface NetworkInterface {
  address: string
  prefixLength: number
}

/** TCP. Failures carry Node's `code`, such as `ECONNREFUSED` or `EADDRINUSE`. */
export interface Network {
  connect(to: Endpoint, options: ConnectOptions): Promise<Socket>
  listen(on: Endpoint, accept: (socket: Socket) => void): Promise<Server>
  /** This host's IPv4 and IPv6 addresses, loopback included. */
  interfaces(): NetworkInterface[]
}
