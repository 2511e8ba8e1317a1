import { serviceCapabilities } from '@libp2p/interface'
import { kadDHT, passthroughMapper } from '@libp2p/kad-dht'
import { multiaddr } from '@multiformats/multiaddr'
import { createLibp2p } from 'libp2p'
import { MAX_ADDRESSES } from '../../protocols/address.ts'
import { DAY, DIAL_TIMEOUT, HOUR, MiB } from '../../protocols/limits.ts'
import { BoundedDatastore } from './bounded-datastore.ts'
import { Intake } from './intake.ts'
import { keepOwnLocks } from './own-locks.ts'
import { quickNoise } from './quick-noise.ts'
import { quietYamux } from './quiet-yamux.ts'
import { TcpTransport } from './tcp-transport.ts'
import type { Events } from '../../protocols/events.ts'
import type { SigningKey } from '../../protocols/signing.ts'
import type { Platform } from '../platform/platform.ts'
import type { Libp2p, Libp2pEvents, PeerId, Startable, TypedEventTarget, Upgrader } from '@libp2p/interface'
import type { AddressManager, TransportManager } from '@libp2p/interface-internal'
import type { KadDHT, KadDHTComponents } from '@libp2p/kad-dht'
import type { CID } from 'multiformats/cid'

export const DHT_PROTOCOL = '/agent-reach/kad/1.0.0'
/** A record is a hint that cannot be withdrawn, so it lapses. Providers advertise again at half of this. */
const DHT_RECORD_LIFE = 6 * HOUR

/** What one stream may have unread. A relay holds this much for each slow circuit, so it allows less. */
const STREAM_WINDOW = 8 * MiB
export const RELAY_WINDOW = 2 * MiB

/** The longest that a timer can wait. */
const NEVER = 24 * DAY

/** The peer store lets go of a lock through this many timers of 1 ms, one after another, which nothing can cancel. */
const LOCK_TIMERS = 2

export interface StackOptions {
  platform: Platform
  events: Events
  key: SigningKey
  listen: string[]
  announce: string[]
  /** Whether it carries others' circuits, and so mirrors addresses too. */
  isRelay: boolean
  maxConnections: number
}

interface Internals {
  addressManager: AddressManager & { _updatePeerStoreAddresses?: { stop(): void } }
  transportManager: TransportManager
  events: TypedEventTarget<Libp2pEvents>
}

/** What the circuit relay's library takes from libp2p unchanged. */
type Components = Record<'peerId' | 'privateKey' | 'logger' | 'registrar' | 'addressManager' | 'connectionGater' | 'events', unknown> & { upgrader: Upgrader }

/** With two public members of the library's class that its interface leaves out. */
export interface Dht extends KadDHT {
  routingTable: Record<'add' | 'remove', (peer: PeerId) => Promise<void>>
  /** The records that this node holds. */
  providers: { getProviders(key: CID): Promise<PeerId[]> }
}

export interface Stack extends Internals {
  components: Components
  tcp: TcpTransport
  intake: Intake
  /** This member's addresses through relays. They follow its own wherever those are given out. */
  circuitAddresses: string[]
  libp2p: Libp2p
  dht: Dht
  /** The peers that libp2p's own services must not dial. `Paths` is not bound by it. */
  shunned: Set<string>
  start(): Promise<void>
  stop(): Promise<void>
}

/** libp2p, set up for this product and not yet started. */
export async function createStack ({ platform, events, key, ...options }: StackOptions): Promise<Stack> {
  let tcp!: TcpTransport
  const circuitAddresses: string[] = []
  const intake = new Intake(platform.clock, events, options.maxConnections)
  const shunned = new Set<string>()
  const libp2p = await createLibp2p({
    start: false,
    privateKey: key.forLibp2p(),
    addresses: { listen: options.listen, announce: options.announce, announceFilter: own => [...own.slice(0, MAX_ADDRESSES - circuitAddresses.length), ...circuitAddresses.map(address => multiaddr(`${address}/p2p/${key.id}`))] },
    datastore: new BoundedDatastore(events),
    transports: [({ logger }) => (tcp = new TcpTransport(platform, events, logger, options.isRelay))],
    connectionEncrypters: [quickNoise(platform.random)],
    streamMuxers: [() => quietYamux(options.isRelay ? RELAY_WINDOW : STREAM_WINDOW)],
    // It ends a connection on one late ping, which a busy handler causes.
    connectionMonitor: { enabled: false },
    connectionManager: {
      // Its own limits count the connections anew for each, in quadratic time. The intake has the limits.
      allow: ['/ip4/0.0.0.0/ipcidr/0', '/ip6/::/ipcidr/0'],
      maxConnections: options.maxConnections,
      // The DHT tags its servers to be redialled for ever. Whatever needs a connection makes it.
      maxParallelReconnects: 0,
      dialTimeout: DIAL_TIMEOUT
    },
    connectionGater: {
      denyInboundConnection: async connection => {
        if (await intake.admit(connection)) { return false }
        // One that its dialler gave up was not turned away.
        if (connection.status === 'open') { events.refuse('connections') }
        return true
      },
      denyInboundUpgradedConnection: (peer, connection) => {
        intake.finished(connection, peer.toString())
        return false
      },
      denyDialPeer: peer => shunned.has(peer.toString())
    },
    // A DHT server that forgets a provider's addresses, or the provider, drops its records or fails the whole answer.
    peerStore: { maxAddressAge: 2 * DAY, maxPeerAge: 2 * DAY },
    services: {
      // The greeting tells members what identify would tell anyone. A DHT server needs no ping, since a hub has dialled it.
      ping: ({ transportManager, events, peerId, privateKey, logger, registrar, addressManager, connectionGater, upgrader, connectionManager }: Internals & Components & { connectionManager: object }) => ({
        [serviceCapabilities]: ['@libp2p/identify', '@libp2p/ping'],
        ping: async () => {},
        pruner: (connectionManager as { connectionPruner: Startable }).connectionPruner,
        internals: { addressManager, transportManager, events, components: { events, peerId, privateKey, logger, registrar, addressManager, connectionGater, upgrader } }
      }),
      dht: (components: object) => kadDHT({
        protocol: DHT_PROTOCOL,
        // A hub says which agents serve.
        clientMode: true,
        // Servers are few, and each that a query meets costs a handshake.
        kBucketSize: 5,
        alpha: 3,
        // The default drops private addresses, which is where most agents are.
        peerInfoMapper: passthroughMapper,
        // The hubs' list fills the routing table, so an idle agent says nothing to the DHT.
        allowQueryWithZeroPeers: true,
        initialQuerySelfInterval: NEVER,
        querySelfInterval: NEVER,
        reprovide: { validity: DHT_RECORD_LIFE, threshold: DHT_RECORD_LIFE / 2 }
      })(components as KadDHTComponents)
    }
  })
  if (platform.isSimulated === true) { keepOwnLocks(libp2p.peerStore) }
  // libp2p never cancels this debounce, which would keep the process alive for a second after a stop.
  libp2p.addEventListener('stop', () => { libp2p.services.ping.internals.addressManager._updatePeerStoreAddresses?.stop() })
  return {
    libp2p,
    tcp,
    intake,
    circuitAddresses,
    dht: libp2p.services.dht as Dht,
    shunned,
    ...libp2p.services.ping.internals,
    async start () {
      try {
        await libp2p.start()
        // It, too, counts the connections for each new one. `Paths` closes those that are idle.
        await libp2p.services.ping.pruner.stop()
      } catch (err) {
        throw tcp.listenFailure ?? err
      }
      // libp2p keeps a public address back until AutoNAT has confirmed it, and this stack has no AutoNAT.
      const { addressManager, transportManager } = libp2p.services.ping.internals
      for (const address of transportManager.getAddrs()) { addressManager.confirmObservedAddr(address, { type: 'transport' }) }
    },
    async stop () {
      await libp2p.stop()
      for (let step = 0; step < LOCK_TIMERS; step++) { await new Promise<void>(resolve => platform.clock.after(1, resolve)) }
    }
  }
}
