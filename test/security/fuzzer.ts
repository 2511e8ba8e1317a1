import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import fc from 'fast-check'
import { DHT_PROTOCOL } from '../../node/stack/stack.ts'
import { GOSSIP_PROTOCOL } from '../../protocols/broadcast/services.ts'
import { Frame } from '../../protocols/call/frames.ts'
import { signCard } from '../../protocols/card.ts'
import { CHANNEL_PROTOCOL } from '../../protocols/channel/wire.ts'
import { MINUTE } from '../../protocols/limits.ts'
import { ENROLMENT } from '../../protocols/membership/enrolment.ts'
import { GREETING } from '../../protocols/membership/gate.ts'
import { HOP_PROTOCOL, STOP_PROTOCOL } from '../../protocols/relay.ts'
import { NO_STORE, parcel } from '../../protocols/task.ts'
import { pack } from '../../protocols/value/codec.ts'
import { anyBytes, anyNumber, anyValue, damaged, fitting } from '../fixtures/arbitraries.ts'
import { record } from '../fixtures/foreign-peer.ts'
import { range } from '../fixtures/outcomes.ts'
import { ROOT } from '../fixtures/process.ts'
import type { Service } from '../../protocols/call/service.ts'
import type { Header } from '../../protocols/channel/wire.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { BarePeer } from '../../sim/bare-peer.ts'
import type { Sim } from '../../sim/index.ts'

/** Every service that `protocols/` exports, so that a new one is fuzzed with no change here. */
export async function allServices (): Promise<Service[]> {
  const folder = join(ROOT, 'dist', 'protocols')
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter(file => file.endsWith('.js')).sort()
  const exported = (await Promise.all(files.map(async file => import(pathToFileURL(join(folder, file)).href)))).flatMap(Object.values<Partial<Service> | undefined>)
  return exported.filter((one): one is Service => one?.request !== undefined && one.name?.startsWith('$') === true)
}

function framed (message: Uint8Array): Buffer {
  return Buffer.concat([message.length < 128 ? Buffer.of(message.length) : Buffer.of(message.length | 0x80, message.length >> 7), message])
}

/** A member that sends nonsense to its targets, of which the first is the hub. Each kind resolves to how many cases it sent. */
export class Fuzzer {
  /** The services that it has asked, and the protocols on which a target took its bytes. */
  readonly reached = new Set<string>()

  constructor (private readonly sim: Sim, private readonly peer: BarePeer, private readonly credential: Buffer, private readonly targets: string[], private readonly services: Service[]) {}

  async requests (seed: number): Promise<number> {
    const { sim, peer, credential, targets, services } = this
    const card = signCard({ credential: { signed: credential } as Credential, seq: 1, addresses: [], capabilities: new Map(), allowedTenants: [] }, peer.key).signed
    const texts = ['echo', 'news', 'default', NO_STORE, 'd1', 'm1', ...targets, peer.id, '/ip4/192.0.2.1/tcp/1', '192.0.2.1']
    const parcels = fc.sample(fitting(parcel, [...texts, pack(1), Buffer.of(0xc1)]), { seed, numRuns: 4 }).map(one => Buffer.from(pack(one)))
    const known = [...texts, card, credential, Buffer.from(pack(1)), Buffer.of(0xc1), ...parcels]
    await peer.send(targets[0], [[[Frame.CALL, 1, '$directory.join', 0, '', 0], { card }]])
    const calls = services.flatMap(({ name, request }) => fc.sample(fitting(request, known), { seed, numRuns: 5 }).map(input => ({ name, input })))
    for (const id of targets) {
      const answers = peer.answered + calls.length
      peer.send(id, calls.map(({ name, input }, index): [Header, unknown] => [[Frame.CALL, index + 1, name, 0, '', 0], input])).catch(() => {})
      await sim.until(() => peer.answered === answers, MINUTE)
    }
    for (const { name } of calls) { this.reached.add(name) }
    return calls.length * targets.length
  }

  async frames (seed: number): Promise<number> {
    const call = fc.tuple(fc.constant(Frame.CALL), fc.nat(8), fc.constantFrom('echo', '$card.get'), anyNumber, fc.string(), fc.nat(3), fc.oneof(anyBytes, anyValue.map(value => Buffer.from(pack(value)))))
    const other = fc.tuple(fc.nat(Frame.HANDOFF + 1), fc.array(fc.oneof(anyNumber, anyValue), { maxLength: 4 })).map(([kind, fields]) => [kind, ...fields])
    const channels = fc.sample(fc.array(fc.tuple(fc.oneof(call, other), anyValue), { maxLength: 6 }), { seed, numRuns: 12 })
    for (const frames of channels) {
      for (const id of this.targets) { this.peer.send(id, frames as Array<[Header, unknown]>).catch(() => {}) }
      await this.sim.advance(100)
    }
    return channels.flat().length * this.targets.length
  }

  async bytes (seed: number): Promise<number> {
    let taken = 0
    for (const index of range(3)) { taken += await this.damage(3 * seed + index) }
    return taken
  }

  private async damage (seed: number): Promise<number> {
    const { peer, credential, targets } = this
    const openings: Record<string, Buffer> = {
      [ENROLMENT.protocol]: framed(pack({ renew: credential })),
      [GREETING.protocol]: framed(pack({ credential, serves: [DHT_PROTOCOL], addresses: ['/ip4/192.0.2.1/tcp/1'], documents: '' })),
      // A new lane each time: the simulator would take a repeated call for one that the provider ran twice.
      [CHANNEL_PROTOCOL]: record(0, pack([[[Frame.OPEN, `epoch ${seed}`, seed, 'normal'], [Frame.RESUME], [Frame.CALL, 1, 'echo', 0, '', 0]], null, [], 'input'])),
      // Protobuf: a search for providers, a subscription, and two requests to connect.
      [DHT_PROTOCOL]: framed(Uint8Array.of(0x08, 3, 0x12, 4, 1, 0x55, 0, 0)),
      [GOSSIP_PROTOCOL]: framed(Uint8Array.of(0x0a, 8, 0x08, 1, 0x12, 4, ...Buffer.from('news'))),
      [HOP_PROTOCOL]: framed(Uint8Array.of(0x08, 1, 0x12, 4, 0x0a, 2, 0, 0)),
      [STOP_PROTOCOL]: framed(Uint8Array.of(0x08, 0, 0x12, 4, 0x0a, 2, 0, 0))
    }
    let taken = 0
    for (const [protocol, valid] of Object.entries(openings)) {
      const [bytes] = fc.sample(fc.oneof(damaged(valid), anyBytes.map(framed)), { seed, numRuns: 1 })
      const writes = await Promise.allSettled(targets.map(async id => peer.write(id, protocol, bytes)))
      const written = writes.filter(({ status }) => status === 'fulfilled').length
      if (written > 0) { this.reached.add(protocol) }
      taken += written
    }
    return taken
  }
}
