import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect } from 'aegir/chai'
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
import { BarePeer } from '../../sim/bare-peer.ts'
import { createSim } from '../../sim/index.ts'
import { anyBytes, anyNumber, anyValue, damaged, fitting, runs } from '../fixtures/arbitraries.ts'
import { record } from '../fixtures/foreign-peer.ts'
import { ROOT } from '../fixtures/process.ts'
import type { Hub } from '../../bootstrap/index.ts'
import type { Agent } from '../../node/index.ts'
import type { Service } from '../../protocols/call/service.ts'
import type { Header } from '../../protocols/channel/wire.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { Sim } from '../../sim/index.ts'

/** Every service that `protocols/` exports, so that a new one is fuzzed with no change here. */
async function allServices (): Promise<Service[]> {
  const folder = join(ROOT, 'dist', 'protocols')
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter(file => file.endsWith('.js')).sort()
  const exported = (await Promise.all(files.map(async file => import(pathToFileURL(join(folder, file)).href)))).flatMap(Object.values<Partial<Service> | undefined>)
  return exported.filter((one): one is Service => one?.request !== undefined && one.name?.startsWith('$') === true)
}

function framed (message: Uint8Array): Buffer {
  return Buffer.concat([message.length < 128 ? Buffer.of(message.length) : Buffer.of(message.length | 0x80, message.length >> 7), message])
}

// In the simulator, where an address that the fuzzer makes up leads nowhere, and an uncaught error or a leaked timer fails `sim.stop`.
describe('a member that sends nonsense', function () {
  this.timeout(10 * MINUTE)
  let services: Service[]
  let sim: Sim
  let hub: Hub
  let provider: Agent
  let fuzzer: BarePeer
  let credential: Buffer
  let card: Buffer

  before(async () => { services = await allServices() })
  beforeEach(async () => {
    sim = createSim()
    hub = await sim.hub()
    provider = await sim.agent({ name: 'provider', setup: async agent => Promise.all([agent.provide('echo', input => input), agent.subscribe('news', () => {})]) })
    // So that the parts that load on first use are there to be asked.
    await Promise.all([provider.match('echo'), provider.publish('news', 1), provider.session('news').set('echo', 1)])
    fuzzer = await BarePeer.start(sim, hub, 'fuzzer')
    credential = await fuzzer.enrol(await hub.invite(), 'fuzzer')
    card = signCard({ credential: { signed: credential } as Credential, seq: 1, addresses: [], capabilities: new Map(), allowedTenants: [] }, fuzzer.key).signed
    for (const { id } of [hub, provider]) { await fuzzer.greet(id, credential) }
  })
  afterEach(async () => sim.stop())

  async function expectNoHarm (): Promise<void> {
    const caller = await sim.agent({ name: 'caller' })
    expect(await caller.call('echo', 'called')).to.equal('called')
    expect(await (await caller.submit('echo', 'submitted')).result()).to.equal('submitted')
    await fuzzer.stop()
    await sim.until(() => provider.stats().runs + provider.stats().calls === 0, 10 * MINUTE)
    expect(hub.agents().find(({ id }) => id === provider.id)?.state).to.equal('online')
  }

  it('harms nobody with well-formed requests to every service', async () => {
    const texts = ['echo', 'news', 'default', NO_STORE, 'd1', 'm1', hub.id, provider.id, fuzzer.id, '/ip4/192.0.2.1/tcp/1', '192.0.2.1']
    const parcels = fc.sample(fitting(parcel, [...texts, pack(1), Buffer.of(0xc1)]), { ...runs(1), numRuns: 4 }).map(one => Buffer.from(pack(one)))
    const known = [...texts, card, credential, Buffer.from(pack(1)), Buffer.of(0xc1), ...parcels]
    expect(services.length).to.be.above(40)
    await fuzzer.send(hub.id, [[[Frame.CALL, 1, '$directory.join', 0, '', 0], { card }]])
    const peer = fuzzer
    for (const { id } of [hub, provider]) {
      const calls = services.flatMap(({ name, request }) => fc.sample(fitting(request, known), runs(20)).map(input => ({ name, input })))
      const frames = calls.map(({ name, input }, index): [Header, unknown] => [[Frame.CALL, index + 1, name, 0, '', 0], input])
      const answers = peer.answered + frames.length
      peer.send(id, frames).catch(() => {})
      await sim.until(() => peer.answered === answers, MINUTE)
    }
    await expectNoHarm()
  })

  it('harms nobody with frames of any kind, in any order', async () => {
    const call = fc.tuple(fc.constant(Frame.CALL), fc.nat(8), fc.constantFrom('echo', '$card.get'), anyNumber, fc.string(), fc.nat(3), fc.oneof(anyBytes, anyValue.map(value => Buffer.from(pack(value)))))
    const other = fc.tuple(fc.nat(Frame.HANDOFF + 1), fc.array(fc.oneof(anyNumber, anyValue), { maxLength: 4 })).map(([kind, fields]) => [kind, ...fields])
    for (const frames of fc.sample(fc.array(fc.tuple(fc.oneof(call, other), anyValue), { maxLength: 6 }), runs(60))) {
      for (const { id } of [hub, provider]) { fuzzer.send(id, frames as Array<[Header, unknown]>).catch(() => {}) }
      await sim.advance(100)
    }
    await expectNoHarm()
  })

  it('harms nobody with damaged bytes on any protocol', async () => {
    const openings: Record<string, Buffer> = {
      [ENROLMENT.protocol]: framed(pack({ renew: credential })),
      [GREETING.protocol]: framed(pack({ credential, serves: [DHT_PROTOCOL], addresses: ['/ip4/192.0.2.1/tcp/1'], documents: '' })),
      [CHANNEL_PROTOCOL]: record(0, pack([[[Frame.OPEN, 'epoch', 1, 'normal'], [Frame.RESUME], [Frame.CALL, 1, 'echo', 0, '', 0]], null, [], 'input'])),
      // Protobuf: a search for providers, a subscription, and two requests to connect.
      [DHT_PROTOCOL]: framed(Uint8Array.of(0x08, 3, 0x12, 4, 1, 0x55, 0, 0)),
      [GOSSIP_PROTOCOL]: framed(Uint8Array.of(0x0a, 8, 0x08, 1, 0x12, 4, ...Buffer.from('news'))),
      [HOP_PROTOCOL]: framed(Uint8Array.of(0x08, 1, 0x12, 4, 0x0a, 2, 0, 0)),
      [STOP_PROTOCOL]: framed(Uint8Array.of(0x08, 0, 0x12, 4, 0x0a, 2, 0, 0))
    }
    const [peer, reached] = [fuzzer, new Set<string>()]
    for (const [protocol, valid] of Object.entries(openings)) {
      for (const bytes of fc.sample(fc.oneof(damaged(valid), anyBytes.map(framed)), runs(16))) {
        await Promise.allSettled([hub, provider].map(async ({ id }) => peer.write(id, protocol, bytes).then(() => reached.add(protocol))))
      }
    }
    expect([...reached]).to.have.members(Object.keys(openings))
    await expectNoHarm()
  })
})
