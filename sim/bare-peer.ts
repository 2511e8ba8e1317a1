import { noise } from '@chainsafe/libp2p-noise'
import { multiaddr } from '@multiformats/multiaddr'
import { createLibp2p } from 'libp2p'
import { noiseCrypto } from '../node/stack/noise-crypto.ts'
import { quietYamux } from '../node/stack/quiet-yamux.ts'
import { TcpTransport } from '../node/stack/tcp-transport.ts'
import { Frame } from '../protocols/call/frames.ts'
import { CHANNEL_PROTOCOL, Wire } from '../protocols/channel/wire.ts'
import { DIAL_TIMEOUT, MiB } from '../protocols/limits.ts'
import { ENROLMENT } from '../protocols/membership/enrolment.ts'
import { openStream } from '../protocols/membership/exchange.ts'
import { GREETING } from '../protocols/membership/gate.ts'
import { SEED_BYTES, SigningKey } from '../protocols/signing.ts'
import { pack } from '../protocols/value/codec.ts'
import type { Program, Sim } from './interface.ts'
import type { Hub } from '../bootstrap/interface.ts'
import type { Header } from '../protocols/channel/wire.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Connection, Libp2p } from '@libp2p/interface'

const soon = (): AbortSignal => AbortSignal.timeout(DIAL_TIMEOUT)

/** A libp2p node that says whatever a scenario tells it to, as no agent would. */
export class BarePeer implements Program {
  /** How many of its calls have ended, in whatever way. */
  answered = 0
  private lanes = 0

  static async start (sim: Sim, hub: Hub, name: string): Promise<BarePeer> {
    return sim.program(name, async (platform, events) => {
      const { clock, random } = platform
      const key = new SigningKey(random.bytes(SEED_BYTES))
      return new BarePeer(key, hub, clock, await createLibp2p({
        privateKey: key.forLibp2p(),
        transports: [({ logger }) => new TcpTransport(platform, events, logger, false)],
        connectionEncrypters: [noise({ crypto: noiseCrypto(random) })],
        streamMuxers: [() => quietYamux(MiB)],
        connectionMonitor: { enabled: false }
      }))
    })
  }

  private constructor (readonly key: SigningKey, private readonly hub: Hub, private readonly clock: Clock, private readonly libp2p: Libp2p) {}

  get id (): string {
    return this.key.id
  }

  /** Resolves to its credential. */
  async enrol (invite: string, name: string): Promise<Buffer> {
    return (await ENROLMENT.ask(await this.dial(this.hub.id), { invite, name }, soon())).credential
  }

  /** Shows a credential, and resolves to the other end's. */
  async greet (id: string, credential: Buffer, extra: object = {}): Promise<Buffer> {
    return (await GREETING.ask(await this.dial(id), { ...extra, credential }, soon())).credential
  }

  /** Opens a channel, sends the frames, and resolves to the value of the first result. */
  async send (id: string, frames: Array<[Header, unknown?]>): Promise<unknown> {
    const stream = await openStream(await this.dial(id), CHANNEL_PROTOCOL, soon())
    return new Promise((resolve, reject) => {
      const wire: Wire = new Wire(stream, this.clock, {
        heard () {},
        closed: error => { reject(error ?? new Error('the channel closed')) },
        frame: ([kind], value) => {
          this.answered += Number(kind === Frame.RESULT || kind === Frame.ERROR || kind === Frame.REFUSED)
          if (kind === Frame.RESULT) { resolve(value) }
          if (kind === Frame.ERROR || kind === Frame.REFUSED) { reject(new Error(JSON.stringify(value))) }
          if (kind !== Frame.OPENED) { return }
          wire.send([Frame.RESUME], Buffer.from(pack([])))
          for (const [header, sent = null] of frames) { wire.send(header, Buffer.from(pack(sent))) }
        }
      })
      wire.send([Frame.OPEN, 'bare', ++this.lanes, 'normal'])
    })
  }

  /** Opens a stream of any protocol, and writes the bytes as they are. */
  async write (id: string, protocol: string, bytes: Uint8Array): Promise<void> {
    const stream = await openStream(await this.dial(id), protocol, soon())
    stream.addEventListener('message', () => {})
    stream.send(bytes)
    await stream.close({ signal: soon() })
  }

  async stop (): Promise<void> {
    await this.libp2p.stop()
  }

  private async dial (id: string): Promise<Connection> {
    const { addresses } = this.hub.agents().find(agent => agent.id === id) ?? this.hub
    return this.libp2p.dial(addresses.filter(address => !address.includes('/127.')).map(address => multiaddr(`${address}/p2p/${id}`)))
  }
}
