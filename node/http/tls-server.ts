import { createServer } from 'node:https'
import { SECOND } from '../../protocols/limits.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { readTls } from './pem.ts'
import type { HttpAccess } from './settings.ts'
import type { Events } from '../../protocols/events.ts'
import type { Platform } from '../platform/platform.ts'
import type { Server, ServerOptions } from 'node:https'

/** Certificates are renewed in place. The files are looked at when a connection comes, so an idle server has no timer. */
const REREAD = 5 * SECOND

export function tlsServer ({ cert, key, clientCa }: HttpAccess, options: ServerOptions, events: Events, { storage, clock }: Pick<Platform, 'storage' | 'clock'>): Server {
  if (cert === undefined && key === undefined) { throw new ReachError('INVALID_CONFIG', 'clientCa asks for mutual TLS, which needs the server\'s own cert and key too.') }
  const read = (): ServerOptions => readTls(storage, { cert, key, ca: clientCa })
  const server = createServer({ ...options, ...read(), requestCert: clientCa !== undefined, handshakeTimeout: options.headersTimeout })
  let readAt = clock.monotonic()
  server.prependListener('connection', () => {
    if (clock.monotonic() - readAt < REREAD) { return }
    readAt = clock.monotonic()
    try {
      server.setSecureContext(read())
    } catch (err) {
      events.emit('warning', { code: 'INVALID_CONFIG', message: `the last good certificate stays in use: ${messageOf(err)}` })
    }
  })
  server.on('tlsClientError', () => { events.refuse('http tls') })
  return server
}
