import { SECOND } from '../../protocols/limits.ts'
import { systemError } from './host.ts'
import { SimSocket } from './socket.ts'
import type { Host } from './host.ts'
import type { Internet, Route } from './internet.ts'
import type { Link } from './links.ts'
import type { Timer } from '../../protocols/clock.ts'

/** Linux sends a SYN again after 1, 2, 4 … seconds, six times. */
const SYN_TRIES = 7

/** Connects one socket: to a listener, or to a socket that is connecting to it at the same time. */
export class Handshake {
  private retry?: Timer
  private tries = 0
  private isOver = false
  private readonly host: Host

  constructor (private readonly internet: Internet, private readonly socket: SimSocket, private readonly settled: (error?: Error) => void) {
    this.host = socket.owner.host
    socket.onConnected = () => { this.finish() }
    this.sendSyn()
  }

  finish (error?: Error): void {
    if (this.isOver) { return }
    this.isOver = true
    this.retry?.cancel()
    this.socket.onConnected = undefined
    if (error !== undefined) { this.socket.destroy() }
    this.settled(error)
  }

  private sendSyn (): void {
    const { internet, socket, host } = this
    if (this.tries === SYN_TRIES || socket.process.state === 'dead') {
      this.finish(systemError('ETIMEDOUT', 'connect', socket.remote))
      return
    }
    this.retry = internet.agenda.after(SECOND * 2 ** this.tries++, () => { this.sendSyn() })
    const route = internet.route(host, socket.local, socket.remote)
    if (route !== undefined) { this.cross(internet.links.between(host, route.host), () => { this.arrive(route) }) }
  }

  private cross (link: Link, arrive: () => void): void {
    const { agenda } = this.internet
    agenda.after(link.arrival(agenda.now, 0) - agenda.now, () => {
      if (!this.isOver && this.socket.process.state !== 'dead' && this.socket.peer === undefined && !link.isCut && !link.loses()) { arrive() }
    })
  }

  private arrive ({ host, source, admit }: Route): void {
    const { internet: { links }, socket } = this
    const local = admit()
    if (local === undefined) { return }
    const [out, back] = [links.between(this.host, host), links.between(host, this.host)]
    const join = (far: SimSocket): void => {
      socket.join(far, out)
      far.join(socket, back)
      this.finish()
    }
    const crossing = host.socketAt(local.port, source)
    const listener = host.listenerAt(local)
    this.cross(back, () => {
      if (crossing !== undefined) {
        if (crossing.onConnected === undefined || crossing.process.state === 'dead') { return }
        join(crossing)
        crossing.onConnected?.()
      } else if (listener === undefined || !host.listeners.has(listener)) {
        this.finish(systemError('ECONNREFUSED', 'connect', socket.remote))
      } else if (host.socketAt(local.port, source) === undefined) {
        const far = new SimSocket(listener.owner, local, source)
        join(far)
        listener.process.soon(() => { if (host.listeners.has(listener)) { listener.accept(far) } else { far.reset('ECONNRESET') } })
      }
    })
  }
}
