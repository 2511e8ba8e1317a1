import { MAX_ENVELOPE_BYTES, Parcel } from '../../protocols/broadcast/envelope.ts'
import { GOSSIP_PROTOCOL } from '../../protocols/broadcast/services.ts'
import { asBuffer } from '../../protocols/bytes.ts'
import { MiB, SECOND } from '../../protocols/limits.ts'
import { lazy } from '../lazy.ts'
import type { Rights } from './rights.ts'
import type { Events } from '../../protocols/events.ts'
import type { Member } from '../member/member.ts'
import type { GossipSub, GossipSubComponents, TopicValidatorResult } from '@libp2p/gossipsub'
import type { Connection, Startable, StreamHandler, StreamHandlerOptions, Topology } from '@libp2p/interface'

/** What one stream may have unread, or unsent. Past it the stream is reset, and the publisher repairs the gap. */
const STREAM_BUFFER = 8 * MiB

/** Only an envelope that is accepted is forwarded. */
export type Verdict = `${TopicValidatorResult}`

type Router = GossipSub & Startable & { getMeshPeers(topic: string): string[] }

/** Gossipsub, with one mesh for each tenant's pattern. It hears only of the peers that it is told to link to, and those that link to it. */
export class Gossip {
  private router?: Router
  private topology?: Topology
  /** So that no envelope is hashed twice. */
  private readonly parcels = new WeakMap<Uint8Array, Parcel>()
  private starting?: Promise<void>

  constructor (private readonly member: Member, private readonly rights: Pick<Rights, 'toTakePart'>, private readonly events: Events, private readonly tenant: string) {}

  async start (): Promise<void> {
    return (this.starting ??= this.load())
  }

  async stop (): Promise<void> {
    await this.starting?.catch(() => {})
    const { router } = this
    this.router = undefined
    // Closing them in order would wait on peers that are silent. Whatever had to arrive has been confirmed.
    for (const connection of router === undefined ? [] : this.member.stack.libp2p.getConnections()) { cut(connection) }
    await router?.stop()
  }

  join (pattern: string, judge: (parcel: Parcel, via: string) => Verdict): void {
    this.router?.topicValidators.set(this.meshOf(pattern), (via, { data }) => judge(this.parcelOf(data), via.toString()) as TopicValidatorResult)
    this.router?.subscribe(this.meshOf(pattern))
  }

  leave (pattern: string): void {
    this.router?.unsubscribe(this.meshOf(pattern))
    this.router?.topicValidators.delete(this.meshOf(pattern))
  }

  /** Resolves to the peers that it was sent to. */
  async send (pattern: string, parcel: Parcel): Promise<string[]> {
    this.parcels.set(parcel.bytes, parcel)
    return (await this.router?.publish(this.meshOf(pattern), parcel.bytes))?.recipients.map(String) ?? []
  }

  /** The subscribers that this one forwards to, and hears from. */
  mesh (pattern: string): string[] {
    return this.router?.getMeshPeers(this.meshOf(pattern)) ?? []
  }

  /** Gossips with a peer that this agent is connected to. Calling it again mends a link that has broken. */
  link (peer: string): void {
    const best = this.member.paths.best(peer)
    this.unlinkOutdone(peer)
    if (best !== undefined && this.admits(best)) { void this.topology?.onConnect?.(best.remotePeer, best) }
  }

  /** Gossipsub would stay on a connection that is silent, or relayed, when there is a better one. */
  unlinkOutdone (peer: string): void {
    for (const connection of this.member.paths.outdone(peer)) { cut(connection) }
  }

  private parcelOf (data: Uint8Array): Parcel {
    const parcel = this.parcels.get(data) ?? new Parcel(asBuffer(data))
    this.parcels.set(data, parcel)
    return parcel
  }

  private meshOf (pattern: string): string {
    return `${this.tenant}/${pattern}`
  }

  private admits (connection: Connection): boolean {
    const credential = this.member.gate.credentialOf(connection)
    return credential !== undefined && this.rights.toTakePart(credential) === undefined
  }

  private async load (): Promise<void> {
    const { gossipsub } = lazy('@libp2p/gossipsub')
    const { libp2p, components } = this.member.stack
    const router = gossipsub({
      // The envelope has the one signature.
      globalSignaturePolicy: 'StrictNoSign',
      msgIdFn: ({ data }) => this.parcelOf(data).id,
      fallbackToFloodsub: false,
      allowPublishToZeroTopicPeers: true,
      batchPublish: true,
      runOnLimitedConnection: true,
      // Tags only steer libp2p's pruning of connections, which is off.
      tagMeshPeers: false,
      // Every link was made for a mesh, so it is grafted at once.
      D: 8,
      Dlo: 8,
      // These hold whole envelopes, at any rate of publishing. What is older is repaired by its publisher.
      mcacheLength: 2,
      mcacheGossip: 1,
      seenTTL: 30 * SECOND,
      maxInboundDataLength: 16 * MAX_ENVELOPE_BYTES,
      maxOutboundBufferSize: STREAM_BUFFER,
      // Many agents share one host. And one that subscribes again at once, after a restart, grafts too early and is no attacker.
      scoreParams: { IPColocationFactorWeight: 0, behaviourPenaltyWeight: 0 }
    })({ ...components, peerStore: libp2p.peerStore, registrar: this.registrar() } as unknown as GossipSubComponents) as Router
    router.protocols = [GOSSIP_PROTOCOL]
    await router.start()
    libp2p.addEventListener('peer:disconnect', ({ detail }) => { void this.topology?.onDisconnect?.(detail) })
    this.router = router
  }

  /** Stands in for libp2p's own, which would link every member that serves the protocol, of any tenant. */
  private registrar (): object {
    const { libp2p } = this.member.stack
    return {
      handle: async (protocol: string, handler: StreamHandler, options: StreamHandlerOptions) => libp2p.handle(protocol, async (stream, connection) => {
        if (!this.admits(connection)) {
          this.events.refuse('gossip', connection.remotePeer.toString())
          stream.abort(new Error('topics do not cross tenants'))
          return
        }
        stream.maxReadBufferLength = STREAM_BUFFER
        await handler(stream, connection)
      }, options),
      unhandle: async (protocol: string) => libp2p.unhandle(protocol),
      register: (_: string, topology: Topology) => { this.topology = topology },
      unregister: () => { this.topology = undefined }
    }
  }
}

function cut ({ streams }: Connection): void {
  for (const stream of streams.filter(({ protocol }) => protocol === GOSSIP_PROTOCOL)) { stream.abort(new Error('gossip has left this connection')) }
}
