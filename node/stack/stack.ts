import { noise } from '@chainsafe/libp2p-noise'
import { serviceCapabilities } from '@libp2p/interface'
import { kadDHT, passthroughMapper } from '@libp2p/kad-dht'
import { multiaddr } from '@multiformats/multiaddr'
import { createLibp2p } from 'libp2p'
import { MAX_ADDRESSES } from '../../protocols/address.ts'
import { DAY, DIAL_TIMEOUT, HOUR, MiB } from '../../protocols/limits.ts'
import { BoundedDatastore } from './bounded-datastore.ts'
import { noiseCrypto } from './noise-crypto.ts'
import { quietYamux } from './quiet-yamux.ts'
import { TcpTransport } from './tcp-transport.ts'
import type { Events } from '../../protocols/events.ts'
import type { SigningKey } from '../../protocols/signing.ts'
import type { Platform } from '../platform/platform.ts'
import type { AbortOptions, Libp2p, Libp2pEvents, PeerId, TypedEventTarget, Upgrader } from '@libp2p/interface'
import type { AddressManager, TransportManager } from '@libp2p/interface-internal'
import type { KadDHT, KadDHTComponents } from '@libp2p/kad-dht'

export const DHT_PROTOCOL = '/agent-reach/kad/1.0.0'
/** A record is a hint that cannot be withdrawn, so it lapses. Providers advertise again at half of this. */
export const DHT_RECORD_LIFE = 6 * HOUR

/** What one stream may have unread. A relay holds this much for each slow circuit, so it allows less. */
const STREAM_WINDOW = 8 * MiB
export const RELAY_WINDOW = 2 * MiB

export interface StackOptions {
  platform: Platform
  events: Events
  key: SigningKey
  listen: string[]
  announce: string[]
  servesDht: boolean
  /** Whether it carries others' circuits, and so mirrors addresses too. */
  isRelay: boolean
  maxConnections: number
  /** Resolves if the peer is a member that answers. */
  ping(peer: PeerId, options?: AbortOptions): Promise<void>
}

interface Internals {
  addressManager: AddressManager & { _updatePeerStoreAddresses?: { stop(): void } }
  transportManager: TransportManager
  events: TypedEventTarget<Libp2pEvents>
}

/** What the circuit relay's library takes from libp2p unchanged. */
type Components = Record<'peerId' | 'privateKey' | 'logger' | 'registrar' | 'addressManager' | 'connectionGater' | 'events', unknown> & { upgrader: Upgrader }

export interface Stack extends Internals {
  components: Components
  tcp: TcpTransport
  /** This member's addresses through relays. They follow its own wherever those are given out. */
  circuitAddresses: string[]
  libp2p: Libp2p
  dht: KadDHT
  start(): Promise<void>
}

/** libp2p, set up for this product and not yet started. */
export async function createStack ({ platform, events, key, ...options }: StackOptions): Promise<Stack> {
  let tcp!: TcpTransport
  const circuitAddresses: string[] = []
  const libp2p = await createLibp2p({
    start: false,
    privateKey: key.forLibp2p(),
    addresses: { listen: options.listen, announce: options.announce, announceFilter: own => [...own.slice(0, MAX_ADDRESSES - circuitAddresses.length), ...circuitAddresses.map(address => multiaddr(`${address}/p2p/${key.id}`))] },
    datastore: new BoundedDatastore(events),
    transports: [({ logger }) => (tcp = new TcpTransport(platform, events, logger, options.isRelay))],
    connectionEncrypters: [noise({ crypto: noiseCrypto(platform.random) })],
    streamMuxers: [() => quietYamux(options.isRelay ? RELAY_WINDOW : STREAM_WINDOW)],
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
      ping: ({ transportManager, events, peerId, privateKey, logger, registrar, addressManager, connectionGater, upgrader }: Internals & Components) => ({
        [serviceCapabilities]: ['@libp2p/identify', '@libp2p/ping'],
        ping: options.ping,
        internals: { addressManager, transportManager, events, components: { events, peerId, privateKey, logger, registrar, addressManager, connectionGater, upgrader } }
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
    tcp,
    circuitAddresses,
    dht: libp2p.services.dht,
    ...libp2p.services.ping.internals,
    async start () {
      try {
        await libp2p.start()
      } catch (err) {
        throw tcp.listenFailure ?? err
      }
      // libp2p keeps a public address back until AutoNAT has confirmed it, and this stack has no AutoNAT.
      const { addressManager, transportManager } = libp2p.services.ping.internals
      for (const address of transportManager.getAddrs()) { addressManager.confirmObservedAddr(address, { type: 'transport' }) }
    }
  }
}
