import { Callee } from '../../protocols/call/callee.ts'
import { Caller } from '../../protocols/call/caller.ts'
import { isService } from '../../protocols/call/frames.ts'
import { streamPair } from '../../protocols/channel/stream-pair.ts'
import { CHANNEL_PROTOCOL } from '../../protocols/channel/wire.ts'
import { every } from '../../protocols/clock.ts'
import { MINUTE } from '../../protocols/limits.ts'
import { GREETING, Gate } from '../../protocols/membership/gate.ts'
import { retiredBy } from '../../protocols/membership/retirement.ts'
import { PING } from '../../protocols/relay.ts'
import { sharedController } from '../../protocols/shared-controller.ts'
import { Paths } from '../paths/paths.ts'
import { PolicyInForce } from '../policy/policy-in-force.ts'
import { withoutPeerId } from '../stack/addresses.ts'
import { createStack } from '../stack/stack.ts'
import { DocumentTrade } from './document-trade.ts'
import { introduce, servedProtocols } from './introductions.ts'
import { Services } from './services.ts'
import type { Documents } from './documents.ts'
import type { Dialer } from '../../protocols/call/redial.ts'
import type { Run } from '../../protocols/call/run.ts'
import type { Timer } from '../../protocols/clock.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { Hello } from '../../protocols/membership/gate.ts'
import type { Revocation } from '../../protocols/membership/revocation.ts'
import type { Trust } from '../../protocols/membership/trust.ts'
import type { PeerInfo } from '../interface.ts'
import type { Whereabouts } from '../paths/ways.ts'
import type { Stack, StackOptions } from '../stack/stack.ts'
import type { Connection, MessageStream, Stream } from '@libp2p/interface'

export interface MemberOptions extends StackOptions {
  trust: Trust
  documents: Documents
  /** Throws until there is one. */
  credential(): Credential
  locate(peer: string): Whereabouts | undefined
  presence: Dialer['presence']
  /** Takes the calls to capabilities. */
  serve(run: Run, input: unknown): void
}

function hasChannel ({ streams }: Connection): boolean {
  return streams.some(({ protocol }) => protocol === CHANNEL_PROTOCOL)
}

/** What agents and hubs have in common: a libp2p node that only members can use, and the channel over it. */
export class Member {
  readonly id: string
  readonly gate: Gate
  readonly paths: Paths
  readonly caller: Caller
  readonly callee: Callee
  readonly services: Services
  readonly documents: Documents
  readonly policy: PolicyInForce
  readonly trade: DocumentTrade
  /** Called once a member has been cut off. */
  onRevoked?: () => void
  private readonly stopping = sharedController()
  /** The connections whose greeting showed that the other end keeps documents. */
  private readonly trading = new WeakSet<Connection>()
  private sweeper?: Timer

  static async create (options: MemberOptions): Promise<Member> {
    return new Member(await createStack(options), options)
  }

  private constructor (readonly stack: Stack, private readonly options: MemberOptions) {
    const { platform, events, trust, presence } = options
    const { clock, random } = platform
    const epoch = random.bytes(12).toString('base64url')
    this.id = options.key.id
    this.gate = new Gate({ hello: () => this.hello(), admitted: (connection, hello) => { this.admitted(connection, hello) } }, trust, clock, events)
    this.paths = new Paths({ platform, stack, trust, gate: this.gate, stopped: this.stopped, locate: options.locate })
    const dialer: Dialer = {
      open: async (peer, how) => peer === this.id ? this.openToSelf() : this.paths.openChannel(peer, how),
      hangUp: peer => { this.paths.hangUp(peer, 'the peer was silent for its whole lease') },
      presence
    }
    this.caller = new Caller({ clock, random, events, epoch, dialer })
    this.services = new Services(this.caller)
    this.services.provide(PING, () => null)
    this.documents = options.documents
    this.policy = new PolicyInForce(this.documents, events)
    const isHub = (): boolean => trust.isHub(this.id)
    this.trade = new DocumentTrade({ clock, events, isHub, neighbours: () => this.neighbours(isHub()), documents: this.documents, services: this.services })
    this.callee = new Callee(clock, events, epoch, (run, input) => {
      if (isService(run.arrival.capability)) { void this.services.serve(run, input) } else { options.serve(run, input) }
    })
    this.documents.onChange(({ name }) => {
      const hub = retiredBy(name)
      if (hub !== undefined) { this.cutOff([hub, ...[...this.gate.members()].filter(([, credential]) => trust.isVoid(credential)).map(([, { id }]) => id)]) }
    })
  }

  /** Aborts when the member stops. */
  get stopped (): AbortSignal {
    return this.stopping.signal
  }

  /** Where others should dial. */
  get addresses (): string[] {
    return this.stack.libp2p.getMultiaddrs().map(address => withoutPeerId(address).toString())
  }

  /** Those of them that pass through no relay. */
  get ownAddresses (): string[] {
    return this.addresses.filter(address => !this.stack.circuitAddresses.includes(address))
  }

  async start (): Promise<void> {
    const { libp2p } = this.stack
    libp2p.addEventListener('connection:open', ({ detail }) => { if (detail.status === 'open') { this.gate.watch(detail) } })
    libp2p.use(async (stream, connection, next) => {
      this.checkTries(stream, connection)
      await this.gate.guard(stream, connection)
      next(stream, connection)
    })
    await libp2p.handle(GREETING.protocol, async (stream, connection) => this.gate.answer(stream, connection), { maxInboundStreams: 4, runOnLimitedConnection: true })
    await libp2p.handle(CHANNEL_PROTOCOL, async (stream, connection) => { this.callee.accept(stream, await this.gate.greet(connection)) }, { runOnLimitedConnection: true })
    await this.stack.start()
    this.sweeper = every(this.options.platform.clock, MINUTE, () => {
      this.gate.review()
      this.paths.sweep()
    })
  }

  /** The members that this one exchanges calls with, each by the connection that calls take. */
  peers (): Array<PeerInfo & Pick<Credential, 'kind'>> {
    const peers = new Map<string, PeerInfo & Pick<Credential, 'kind'>>()
    for (const [connection, { id, name, kind }, rtt] of this.gate.members()) {
      if ((peers.has(id) && connection !== this.paths.best(id)) || !this.paths.connections(id).some(hasChannel)) { continue }
      peers.set(id, { id, name, kind, path: connection.direct ? 'direct' : 'relay', rtt: this.caller.link(id)?.rtt ?? rtt })
    }
    return [...peers.values()]
  }

  /** Honours a hub's revocation, and cuts the member off. Undefined if it was known. */
  revoke (signed: Uint8Array): Revocation | undefined {
    const revocation = this.options.trust.revoke(signed)
    if (revocation !== undefined) { this.cutOff([revocation.id]) }
    return revocation
  }

  /** `grace` is how long its own open calls have to settle. */
  async stop (grace = 0): Promise<void> {
    this.trade.stop()
    await this.caller.stop(grace)
    this.stopping.abort(new Error('stopped'))
    this.sweeper?.cancel()
    this.callee.stop()
    await this.paths.circuits.stop()
    await this.stack.stop()
    this.gate.close()
  }

  private checkTries ({ direction }: Stream, connection: Connection): void {
    if (direction === 'outbound' || this.gate.credentialOf(connection) !== undefined || this.stack.intake.allowsStream(connection.remotePeer.toString())) { return }
    const refusal = new Error('too many tries came from this address')
    this.options.events.refuse('stranger tries')
    connection.abort(refusal)
    throw refusal
  }

  private cutOff (members: string[]): void {
    for (const id of members) {
      this.callee.evict(id, { code: 'CANCELLED', message: 'the caller was revoked.' })
      this.paths.hangUp(id, 'the member was revoked')
    }
    this.onRevoked?.()
  }

  private hello (): Hello {
    const { kind, signed } = this.options.credential()
    const serves = servedProtocols(this.stack, kind)
    return { credential: signed, serves, addresses: serves.length > 0 ? this.addresses : [], documents: this.documents.digest }
  }

  /** Whom to pass a new document on to: for a hub everyone, and for an agent the peers that it exchanges calls with. */
  private neighbours (isHub: boolean): string[] {
    const members = [...this.gate.members()].filter(([connection, { kind }]) => this.trading.has(connection) && (isHub || (kind !== 'hub' && hasChannel(connection))))
    return [...new Set(members.map(([, { id }]) => id))]
  }

  private admitted (connection: Connection, hello: Hello): void {
    this.stack.intake.welcome(connection.remotePeer.toString())
    introduce(this.stack, connection, hello)
    this.paths.onAdmitted?.(connection)
    if (hello.documents === undefined) { return }
    this.trading.add(connection)
    if (connection.direction === 'outbound') { this.trade.level(connection.remotePeer.toString(), hello.documents).catch(() => {}) }
  }

  private openToSelf (): MessageStream {
    const [near, far] = streamPair(this.stack.libp2p.logger.forComponent('reach:self'))
    this.callee.accept(far, this.options.credential())
    return near
  }
}
