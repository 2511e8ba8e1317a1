import { WebSocketServer } from 'ws'
import { waitUpTo } from '../../../protocols/clock.ts'
import { SECOND } from '../../../protocols/limits.ts'
import { ReachError, messageOf } from '../../../protocols/reach-error.ts'
import { asReachError, unknownPath } from '../core/failure.ts'
import { Client } from './client.ts'
import { PROTOCOL } from './frames.ts'
import { Guests } from './guests.ts'
import { Line } from './line.ts'
import { Offers } from './offers.ts'
import type { StartGuest } from './guests.ts'
import type { Door, DoorParts } from '../core/door.ts'
import type { Visit } from '../core/visit.ts'
import type { IncomingMessage } from 'node:http'
import type { Duplex } from 'node:stream'
import type { WebSocket } from 'ws'

const PATH = '/v1/ws'
const MAX_SOCKETS = 1000
const CLOSE = { goingAway: 1001, refused: 1008 }

/** Lets a program in any language call and provide, over one socket of JSON frames. */
export class SocketDoor implements Door {
  private readonly server: WebSocketServer
  private readonly clients = new Map<WebSocket, { client: Client, closed: Promise<void> }>()
  private readonly offers = new Offers()
  private readonly guests: Guests

  constructor (private readonly parts: DoorParts, private readonly maxMessage: number, startGuest: StartGuest) {
    this.guests = new Guests(startGuest, parts.events)
    // The default would pick the first that is offered, which may be the token.
    this.server = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: maxMessage, handleProtocols: offered => offered.has(PROTOCOL) && PROTOCOL })
  }

  serves (path: string): boolean {
    return path === PATH
  }

  async serve (): Promise<never> {
    throw new ReachError('INVALID_INPUT', `${PATH} takes a WebSocket. If the gateway is mounted in a server, that must hand it "upgrade" events too.`)
  }

  upgrade (visit: Visit, request: IncomingMessage, stream: Duplex, head: Buffer): void {
    if (visit.path !== PATH) { throw unknownPath(visit.path) }
    if (this.clients.size >= MAX_SOCKETS) {
      this.parts.events.refuse('gateway sockets')
      throw new ReachError('OVERLOADED', `the gateway has ${MAX_SOCKETS} sockets open.`)
    }
    this.server.handleUpgrade(request, stream, head, socket => { this.welcome(socket, stream, visit) })
  }

  async drain (): Promise<void> {
    await Promise.all([...this.clients.values()].map(async ({ client }) => client.drain()))
  }

  async close (): Promise<void> {
    this.server.close()
    await Promise.all([...this.clients].map(async ([socket, { closed }]) => this.hangUp(socket, closed, CLOSE.goingAway, new ReachError('STOPPED', 'the gateway has stopped.'))))
  }

  private welcome (socket: WebSocket, stream: Duplex, visit: Visit): void {
    const { agent: { id, name, tenant }, events } = this.parts
    const line = new Line(socket, stream, this.parts)
    const client = new Client(line, visit.caller.within(undefined), this.offers, this.guests, events)
    const closed = new Promise(resolve => socket.on('close', resolve))
      .then(async () => client.close())
      .catch(err => { events.emit('warning', { code: 'UNAVAILABLE', message: `could not clear up after a socket: ${messageOf(err)}` }) })
      .then(() => { this.clients.delete(socket) })
    const refuse = (error: unknown): void => { void this.hangUp(socket, closed, CLOSE.refused, asReachError(error)) }
    this.clients.set(socket, { client, closed })
    const lapse = visit.onLapse(refuse)
    socket.on('close', () => { lapse?.cancel() })
    socket.on('error', () => { events.refuse('gateway socket frame') })
    socket.on('message', (data: Buffer, isBinary) => {
      try {
        if (isBinary) { throw new ReachError('INVALID_INPUT', 'frames are JSON, sent as text.') }
        if (line.isOpen) { client.receive(data) }
      } catch (err) {
        events.refuse('gateway socket frame')
        refuse(err)
      }
    })
    line.send({ type: 'hello', agent: { id, name, tenant }, caller: visit.caller.name, maxMessage: this.maxMessage })
  }

  /** A closing frame has no room for a message, so that goes ahead of it. */
  private async hangUp (socket: WebSocket, closed: Promise<void>, code: number, error: ReachError): Promise<void> {
    socket.send(JSON.stringify({ type: 'error', error }), () => {})
    socket.close(code, error.code)
    await waitUpTo(this.parts.clock, SECOND, closed)
    socket.terminate()
    await closed
  }
}
