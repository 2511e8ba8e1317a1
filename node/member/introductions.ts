import { multiaddr } from '@multiformats/multiaddr'
import { GOSSIP_PROTOCOL } from '../../protocols/broadcast/services.ts'
import { CHANNEL_PROTOCOL } from '../../protocols/channel/wire.ts'
import { ENROLMENT } from '../../protocols/membership/enrolment.ts'
import { GREETING } from '../../protocols/membership/gate.ts'
import { HOP_PROTOCOL, STOP_PROTOCOL } from '../../protocols/relay.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { Hello } from '../../protocols/membership/gate.ts'
import type { Stack } from '../stack/stack.ts'
import type { Connection } from '@libp2p/interface'

/** No service of libp2p's needs to hear that a member has these. */
const OWN_PROTOCOLS = new Set([GREETING.protocol, ENROLMENT.protocol, CHANNEL_PROTOCOL, GOSSIP_PROTOCOL, HOP_PROTOCOL, STOP_PROTOCOL])

/** What a member's greeting says that it serves. */
export function servedProtocols ({ libp2p }: Stack, kind: Credential['kind']): string[] {
  // A hub answers DHT queries, but stays out of routing tables: agents need the DHT most when it is dead.
  return kind === 'hub' ? [] : libp2p.getProtocols().filter(protocol => !OWN_PROTOCOLS.has(protocol))
}

/** Tells libp2p's services, such as the DHT, what a member serves, as identify would. */
export function introduce ({ libp2p, events }: Stack, connection: Connection, { serves, addresses }: Hello): void {
  if (serves.length === 0) { return }
  const listenAddrs = [...connection.direction === 'outbound' ? [connection.remoteAddr] : [], ...addresses.map(address => multiaddr(address))]
  libp2p.peerStore.merge(connection.remotePeer, { protocols: serves, multiaddrs: listenAddrs }).then(() => {
    events.safeDispatchEvent('peer:identify', { detail: { peerId: connection.remotePeer, protocols: serves, listenAddrs, connection } })
  }, err => { connection.abort(err) })
}
