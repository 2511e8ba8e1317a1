import type { HttpAccess } from '../http/settings.ts'

type Log = (fields: object, message: string) => void

/** pino's and bunyan's loggers fit, and so does `console`. */
export interface Logger {
  debug: Log
  info: Log
  warn: Log
  error: Log
}

export interface HealthOptions extends HttpAccess {
  /** 0 takes a free one. */
  port: number
  /** Default: 127.0.0.1. */
  host?: string
  /** The bearer token that `/metrics` asks for. Default: `REACH_HTTP_TOKEN`. With none, it answers only on loopback. */
  token?: string
}

export interface TelemetryOptions {
  /** Default: none, and nothing is written. */
  logger?: Logger
  /** Serves `/healthz`, `/readyz` and `/metrics`. Default: no port. */
  http?: HealthOptions
}

/** What `/readyz` and `/metrics` show. */
export interface Observable {
  /** True from the end of its start until it begins to stop, or is revoked. It needs no hub. */
  readonly isReady: boolean
  /** In Prometheus's text format. */
  metrics(): Promise<string>
}
