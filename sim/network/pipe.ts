import { Fifo } from '../../protocols/fifo.ts'
import { KiB, MINUTE } from '../../protocols/limits.ts'
import type { Link } from './links.ts'
import type { Agenda } from '../time/agenda.ts'

/** Linux's least and greatest wait before it sends a packet again, and how many tries it makes. */
const FIRST_RESEND = 200
const LONGEST_RESEND = 2 * MINUTE
const RESENDS = 15
const LOSSES_TO_RESET = 4
/** On a slow link a large write arrives bit by bit. */
const PACKET = 16 * KiB

interface Packet {
  /** Undefined is the end of the stream. */
  bytes?: Buffer
  at: number
}

export interface PipeEnds {
  arrived(bytes?: Buffer): void
  broke(code: 'ECONNRESET' | 'ETIMEDOUT'): void
}

/** One direction of a TCP connection. Packets arrive in order, so one that must be sent again holds up all behind it. */
export class Pipe {
  private packets = new Fifo<Packet>()
  private resends = 0
  private losses = 0

  constructor (private readonly agenda: Agenda, readonly link: Link, private readonly ends: PipeEnds) {}

  send (bytes?: Buffer): void {
    const size = this.link.current.bandwidth === Infinity ? Infinity : PACKET
    let at = 0
    do {
      const part = bytes?.subarray(at, at + size)
      this.packets.push({ bytes: part, at: this.link.arrival(this.agenda.now, part?.length ?? 0) })
      if (this.packets.length === 1) { this.expect() }
      at += size
    } while (at < (bytes?.length ?? 0))
  }

  discard (): void {
    this.packets = new Fifo()
  }

  private expect (): void {
    const { first } = this.packets
    if (first !== undefined) { this.agenda.after(Math.max(0, first.at - this.agenda.now), () => { this.arrive(first) }) }
  }

  private arrive (packet: Packet): void {
    if (this.packets.first !== packet) { return }
    if (this.link.isCut) {
      this.resend(packet)
    } else if (this.link.loses()) {
      if (++this.losses < LOSSES_TO_RESET) { this.resend(packet) } else { this.ends.broke('ECONNRESET') }
    } else {
      this.resends = this.losses = 0
      this.packets.shift()
      this.expect()
      this.ends.arrived(packet.bytes)
    }
  }

  private resend (packet: Packet): void {
    if (this.resends === RESENDS) {
      this.ends.broke('ETIMEDOUT')
      return
    }
    packet.at = this.agenda.now + Math.min(LONGEST_RESEND, (FIRST_RESEND + 2 * this.link.current.latency) * 2 ** this.resends++)
    this.expect()
  }
}
