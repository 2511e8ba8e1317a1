import type { Host } from './host.ts'
import type { Random } from '../../protocols/random.ts'

export interface LinkQuality {
  /** One way, in milliseconds. Default: 1. */
  latency: number
  /** Up to this many more milliseconds for each packet. Order within a connection is kept. Default: 0.5. */
  jitter: number
  /** The share of packets that are lost, from 0 to 1. A loss stalls its connection, and four in a row reset it. Default: 0. */
  loss: number
  /** Bytes a second, each way. Default: no limit. */
  bandwidth: number
}

/** Times are multiples of this, which floating point adds exactly. */
const TICK = 1 / 64
const LOOPBACK: LinkQuality = { latency: TICK, jitter: 0, loss: 0, bandwidth: Infinity }

interface Partition {
  from: Set<Host>
  /** Undefined is every other host, later ones too. */
  to?: Set<Host>
  oneWay: boolean
}

function separates ({ from, to }: Partition, a: Host, b: Host): boolean {
  return from.has(a) && (to?.has(b) ?? !from.has(b))
}

/** The way from one host to another. */
export class Link {
  quality?: LinkQuality
  /** When all that was sent so far will have left. */
  private freeAt = 0

  constructor (private readonly links: Links, readonly from: Host, readonly to: Host) {}

  get current (): LinkQuality {
    return this.from === this.to ? LOOPBACK : this.quality ?? this.links.usual
  }

  get isCut (): boolean {
    return this.from !== this.to && this.links.partitions.some(cut => separates(cut, this.from, this.to) || (!cut.oneWay && separates(cut, this.to, this.from)))
  }

  /** Draws whether one packet is lost. */
  loses (): boolean {
    const { loss } = this.current
    return loss > 0 && this.links.random.fraction() < loss
  }

  /** When a packet that is sent now arrives. It queues behind those of every connection on this link. */
  arrival (now: number, bytes: number): number {
    const { latency, jitter, bandwidth } = this.current
    this.freeAt = Math.max(this.freeAt, now) + bytes * 1000 / bandwidth
    return Math.ceil((this.freeAt + latency + jitter * this.links.random.fraction()) / TICK) * TICK + (latency === 0 ? TICK : 0)
  }
}

/** The state of the network between every two hosts. */
export class Links {
  usual: LinkQuality = { latency: 1, jitter: 0.5, loss: 0, bandwidth: Infinity }
  partitions: Partition[] = []
  private readonly links = new Map<string, Link>()

  constructor (readonly random: Random) {}

  between (from: Host, to: Host): Link {
    const key = `${from.address} ${to.address}`
    let link = this.links.get(key)
    if (link === undefined) { this.links.set(key, link = new Link(this, from, to)) }
    return link
  }

  /** Changes every link, present and future. */
  changeAll (change: Partial<LinkQuality>): void {
    this.usual = { ...this.usual, ...change }
    for (const link of this.links.values()) { link.quality &&= { ...link.quality, ...change } }
  }

  change (from: Host, to: Host, change: Partial<LinkQuality>): void {
    const link = this.between(from, to)
    link.quality = { ...link.current, ...change }
  }

  /** Ends the partitions that keep any of `a` from any of `b`, or from anyone. */
  heal (a: Host[], b?: Host[]): void {
    const involves = (cut: Partition, host: Host): boolean => b?.some(other => separates(cut, host, other) || separates(cut, other, host)) ?? (cut.from.has(host) || cut.to?.has(host) === true)
    this.partitions = this.partitions.filter(cut => !a.some(host => involves(cut, host)))
  }
}
