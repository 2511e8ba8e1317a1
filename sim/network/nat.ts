import { endpointKey } from './host.ts'
import type { Host } from './host.ts'
import type { Endpoint } from '../../node/platform/network.ts'

/** A cone NAT keeps one public port for each private one. A symmetric NAT takes a new one for each destination. */
export type NatKind = 'cone' | 'symmetric'

interface Mapping {
  port: number
  host: Host
  privatePort: number
  contacted: Set<string>
}

/** A router that lets a packet in only from where one has gone out to, and drops the rest in silence. */
export class Nat {
  private readonly byPrivate = new Map<string, Mapping>()
  private readonly byPublic = new Map<number, Mapping>()

  constructor (readonly address: string, readonly kind: NatKind, private readonly choosePort: (isTaken: (port: number) => boolean) => number) {}

  /** Where an outgoing packet seems to come from. */
  outward (host: Host, privatePort: number, to: Endpoint): Endpoint {
    const key = `${host.address}:${privatePort} ${this.kind === 'symmetric' ? endpointKey(to) : ''}`
    const mapping = this.byPrivate.get(key) ?? { port: this.choosePort(port => this.byPublic.has(port)), host, privatePort, contacted: new Set<string>() }
    this.byPrivate.set(key, mapping)
    this.byPublic.set(mapping.port, mapping)
    mapping.contacted.add(endpointKey(to))
    return { host: this.address, port: mapping.port }
  }

  /** The host that is behind a public port, whether or not a packet would be let in. */
  hostAt (port: number): Host | undefined {
    return this.byPublic.get(port)?.host
  }

  /** The private port that an incoming packet reaches, if it is let in. */
  inward (port: number, from: Endpoint): number | undefined {
    const mapping = this.byPublic.get(port)
    return mapping?.contacted.has(endpointKey(from)) === true ? mapping.privatePort : undefined
  }
}
