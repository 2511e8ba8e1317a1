import { peerIdFromString } from '@libp2p/peer-id'
import { MAX_CIRCUITS, MAX_INBOUND_CIRCUITS } from '../../protocols/relay.ts'
import { lazy } from '../lazy.ts'
import type { Stack } from '../stack/stack.ts'
import type * as CircuitRelay from '@libp2p/circuit-relay-v2'
import type { Connection, PeerId, Startable, Transport } from '@libp2p/interface'

interface CircuitTransport extends Transport, Startable {
  reservationStore: {
    addRelay(relay: PeerId, type: 'configured'): Promise<unknown>
    hasReservation(relay: PeerId): boolean
  }
}

/**
 * Stands in for the parts of libp2p that the relay's library would otherwise dial, redial and pick connections with.
 * It takes the oldest connection to a peer, which after a silent break is the dead one, and its tags make libp2p redial with no jitter.
 */
export function steeredComponents (stack: Stack, best: (peer: string) => Connection | undefined): object {
  const getConnections = (peer: PeerId): Connection[] => [best(peer.toString()) ?? []].flat()
  const openConnection = async (peer: PeerId): Promise<Connection> => getConnections(peer)[0] ?? Promise.reject(new Error('the connection to the relay closed'))
  return {
    ...stack.components,
    connectionManager: { getConnections, openConnection },
    peerStore: { merge: async () => {}, all: async () => [] },
    transportManager: { listen: async () => {} }
  }
}

/** The member's end of circuit relay v2. */
export class Circuits {
  private transport?: CircuitTransport
  private started?: Promise<CircuitTransport>
  private readonly reservedOn = new WeakSet<Connection>()

  constructor (private readonly stack: Stack, private readonly best: (peer: string) => Connection | undefined, private readonly stopped: AbortSignal) {}

  /** `answered` is called once the relay has been heard from. */
  async dial (relay: Connection, peer: string, signal: AbortSignal, answered: () => void): Promise<Connection> {
    const onProgress = ({ type }: { type: string }): void => { if (type === 'circuit-relay:write-connect-message') { answered() } }
    const options = { signal, onProgress, upgrader: this.stack.components.upgrader, maxOutboundStreams: MAX_CIRCUITS }
    return (await this.load()).dial(relay.remoteAddr.encapsulate(`/p2p-circuit/p2p/${peer}`), options)
  }

  /** The relay must be connected. The reservation lasts as long as that connection. */
  async reserve (relay: string): Promise<void> {
    const connection = this.best(relay)
    await (await this.load()).reservationStore.addRelay(peerIdFromString(relay), 'configured')
    if (connection !== undefined) { this.reservedOn.add(connection) }
  }

  /** A connection that was replaced may have closed at the relay's end, and taken the reservation with it. */
  isReserved (relay: string): boolean {
    const connection = this.best(relay)
    return connection !== undefined && this.reservedOn.has(connection) && this.transport?.reservationStore.hasReservation(peerIdFromString(relay)) === true
  }

  async stop (): Promise<void> {
    await (await this.started)?.stop()
  }

  private async load (): Promise<CircuitTransport> {
    this.stopped.throwIfAborted()
    if (this.started === undefined) {
      const { circuitRelayTransport } = lazy('@libp2p/circuit-relay-v2')
      const components = steeredComponents(this.stack, this.best) as CircuitRelay.CircuitRelayTransportComponents
      const transport = this.transport = circuitRelayTransport({ maxInboundStopStreams: MAX_INBOUND_CIRCUITS })(components) as CircuitTransport
      this.started = Promise.resolve(transport.start()).then(() => transport)
    }
    return this.started
  }
}
