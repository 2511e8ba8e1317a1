import { STATUS_CODES } from 'node:http'
import { ReachError } from '../../../protocols/reach-error.ts'
import { piecesOf } from './door.ts'
import { Opening } from './traffic.ts'
import type { Reply } from './door.ts'
import type { Entrance } from './entrance.ts'
import type { Traffic } from './traffic.ts'
import type { Inbound, Visit } from './visit.ts'
import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Duplex } from 'node:stream'

const SWITCHED = 101

type Upgrade = [request: IncomingMessage, socket: Duplex, head: Buffer]

/** A `node:http` request. No web `Request` is built for it, which would cost more than the call. */
class NodeInbound implements Inbound {
  readonly method: string
  readonly target: string

  constructor (private readonly request: IncomingMessage, readonly opening: Opening, private readonly traffic: Traffic) {
    this.method = request.method ?? ''
    this.target = request.url ?? ''
  }

  get isSecure (): boolean {
    return 'encrypted' in this.request.socket
  }

  header (name: string): string | undefined {
    return this.request.headers[name] as string | undefined
  }

  headers (): Headers {
    return new Headers(this.request.headers as Record<string, string>)
  }

  read (take: (piece: Uint8Array) => void): Promise<void> {
    const { request } = this
    return new Promise((resolve, reject) => {
      if (request.readableDidRead) { throw new ReachError('INVALID_CONFIG', 'the request\'s body was read before the gateway got it. Mount the gateway ahead of any body parser.') }
      if (request.readableEnded) { return resolve() }
      const onData = (piece: Buffer): void => {
        try {
          take(piece)
        } catch (err) {
          // The rest is thrown away as it comes, so that the client can read the refusal.
          request.off('data', onData).resume()
          reject(err)
        }
      }
      const onCut = (): void => { reject(new ReachError('CANCELLED', 'the client left before its request was whole.')) }
      if (request.destroyed) { onCut() }
      request.on('data', onData).on('end', () => { this.traffic.gather(resolve) }).on('error', onCut)
    })
  }
}

async function drained (response: ServerResponse): Promise<void> {
  return new Promise(resolve => {
    const done = (): void => {
      response.off('drain', done).off('close', done)
      resolve()
    }
    response.on('drain', done).on('close', done)
  })
}

/** A body that fails is cut off, so that it cannot pass for a whole one. */
async function pour (body: AsyncIterable<string | Uint8Array>, response: ServerResponse): Promise<void> {
  const { next, leave } = piecesOf(body)
  if (response.destroyed) { return leave() }
  response.on('close', leave).flushHeaders()
  try {
    for (let step = await next(); step.done !== true && !response.destroyed; step = await next()) {
      if (!response.write(step.value)) { await drained(response) }
    }
    response.end()
  } catch {
    response.destroy()
  }
}

function send ({ status, headers, body }: Reply, response: ServerResponse): void {
  if (typeof body === 'string') { headers['content-length'] = String(Buffer.byteLength(body)) }
  response.writeHead(status, headers)
  if (typeof body === 'object') {
    void pour(body, response)
  } else if (response.req.complete || response.shouldKeepAlive || body === undefined) {
    response.end(body)
  } else {
    // Ending would close the socket, and a client that sends all before it reads would see a broken pipe for the refusal.
    response.write(body)
    response.req.resume().once('end', () => response.end())
  }
}

function whileQueued (socket: Duplex, response: ServerResponse, onClose: () => void): void {
  socket.setMaxListeners(Infinity).once('close', onClose)
  response.once('socket', () => socket.off('close', onClose))
}

/** The gateway as a listener for a `node:http` server. */
export function nodeListener (entrance: Entrance, traffic: Traffic): (request: IncomingMessage, response: ServerResponse) => void {
  return (request, response) => {
    const open = traffic.open()
    // A middleware may end the response itself, as on a timeout, while the call goes on.
    let isAnswered = false
    const close = (): void => { traffic.close(open, isAnswered && response.writableFinished) }
    response.on('close', close)
    // A middleware ahead of the gateway may have taken longer than the client stayed.
    if (response.destroyed) { close() }
    // A pipelined request waits for the socket, and hears nothing if that closes first.
    if (response.socket === null) { whileQueued(request.socket, response, close) }
    entrance.answer(new NodeInbound(request, open, traffic)).then(reply => {
      isAnswered = true
      if (!response.writableEnded) { send(reply, response) }
    }).catch(() => { response.destroy() })
  }
}

/** Answers a request for an upgrade, which has no `ServerResponse`, and hangs up. */
function answerRaw ({ status, headers, body = '' }: Reply, socket: Duplex): void {
  const lines = Object.entries({ ...headers, connection: 'close', 'content-length': Buffer.byteLength(body as string) }).map(([name, value]) => `${name}: ${value}\r\n`)
  socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${lines.join('')}\r\n${body as string}`, () => { socket.destroy() })
}

/** The gateway as a listener for a `node:http` server's upgrades. */
export function upgradeListener (entrance: Entrance, traffic: Traffic, take: (visit: Visit, ...upgrade: Upgrade) => void): (...upgrade: Upgrade) => void {
  return (request, socket, head) => {
    // The server no longer listens for these.
    socket.on('error', () => {})
    const pass = async (visit: Visit): Promise<Reply> => {
      take(visit, request, socket, head)
      return { status: SWITCHED, headers: {} }
    }
    const opening = new Opening()
    socket.once('close', () => opening.close())
    if (socket.closed) { opening.close() }
    const inbound = Object.assign(new NodeInbound(request, opening, traffic), { read: async () => {} })
    void entrance.answer(inbound, pass).then(reply => { if (reply.status !== SWITCHED) { answerRaw(reply, socket) } })
  }
}
