import { noise } from '@chainsafe/libp2p-noise'
import { serviceCapabilities } from '@libp2p/interface'
import { kadDHT, passthroughMapper } from '@libp2p/kad-dht'
import { createLibp2p } from 'libp2p'
import { DAY, DIAL_TIMEOUT, HOUR } from '../../protocols/limits.ts'
import { BoundedDatastore } from './bounded-datastore.ts'
import { noiseCrypto } from './noise-crypto.ts'
import { quietYamux } from './quiet-yamux.ts'
import { TcpTransport } from './tcp-transport.ts'
import type { Events } from '../../protocols/events.ts'
import type { SigningKey } from '../../protocols/signing.ts'
import type { Platform } from '../platform/platform.ts'
import type { AbortOptions, Libp2p, Libp2pEvents, PeerId, TypedEventTarget } from '@libp2p/interface'
import type { AddressManager, TransportManager } from '@libp2p/interface-internal'
import type { KadDHT, KadDHTComponents } from '@libp2p/kad-dht'

export const DHT_PROTOCOL = '/agent-reach/kad/1.0.0'
/** A record is a hint that cannot be withdrawn, so it lapses. Providers advertise again at half of this. */
export const DHT_RECORD_LIFE = 6 * HOUR

export interface StackOptions {
  platform: Platform
  events: Events
  key: SigningKey
  listen: string[]
  announce: string[]
  servesDht: boolean
  maxConnections: number
  /** Resolves if the peer is a member that answers. */
  ping(peer: PeerId, options?: AbortOptions): Promise<void>
}

interface Internals {
  addressManager: AddressManager & { _updatePeerStoreAddresses?: { stop(): void } }
  transportManager: TransportManager
  events: TypedEventTarget<Libp2pEvents>
}

export interface Stack extends Internals {
  libp2p: Libp2p
  dht: KadDHT
  start(): Promise<void>
}

/** libp2p, set up for this product and not yet started. */
export async function createStack ({ platform, events, key, ...options }: StackOptions): Promise<Stack> {
  let tcp: TcpTransport | undefined
  const libp2p = await createLibp2p({
    start: false,
    privateKey: key.forLibp2p(),
    addresses: { listen: options.listen, announce: options.announce },
    datastore: new BoundedDatastore(events),
    transports: [({ logger }) => (tcp = new TcpTransport(platform.network, events, logger))],
    connectionEncrypters: [noise({ crypto: noiseCrypto(platform.random) })],
    streamMuxers: [quietYamux],
    // It ends a connection on one late ping, which a busy handler causes.
    connectionMonitor: { enabled: false },
    connectionManager: {
      maxConnections: options.maxConnections,
      // Many agents share one address, and they all come back at once after an outage.
      inboundConnectionThreshold: 2048,
      maxIncomingPendingConnections: 1024,
      dialTimeout: DIAL_TIMEOUT
    },
    // A DHT server that forgets a provider's addresses, or the provider, drops its records or fails the whole answer.
    peerStore: { maxAddressAge: 2 * DAY, maxPeerAge: 2 * DAY },
    services: {
      // The greeting tells members what identify would tell anyone, and proves what ping would.
      ping: ({ addressManager, transportManager, events }: Internals) => ({
        [serviceCapabilities]: ['@libp2p/identify', '@libp2p/ping'],
        ping: options.ping,
        internals: { addressManager, transportManager, events }
      }),
      dht: (components: object) => kadDHT({
        protocol: DHT_PROTOCOL,
        clientMode: !options.servesDht,
        // The default drops private addresses, which is where most agents are.
        peerInfoMapper: passthroughMapper,
        // Every query waits for the first of these.
        initialQuerySelfInterval: 0,
        querySelfInterval: HOUR,
        reprovide: { validity: DHT_RECORD_LIFE, threshold: DHT_RECORD_LIFE / 2 }
      })(components as KadDHTComponents)
    }
  })
  // libp2p never cancels this debounce, which would keep the process alive for a second after a stop.
  libp2p.addEventListener('stop', () => { libp2p.services.ping.internals.addressManager._updatePeerStoreAddresses?.stop() })
  return {
    libp2p,
    dht: libp2p.services.dht,
    ...libp2p.services.ping.internals,
    async start () {
      try {
        await libp2p.start()
      } catch (err) {
        throw tcp?.listenFailure ?? err
      }
    }
  }
}
