import { connect } from 'node:net'
import { RELAY_V2_HOP_CODEC } from '@libp2p/circuit-relay-v2'
import { lpStream } from '@libp2p/utils'
import { expect } from 'aegir/chai'
import { toEndpoint } from '../../node/stack/addresses.ts'
import { Frame } from '../../protocols/call/frames.ts'
import { ForeignPeer } from '../fixtures/foreign-peer.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { until } from '../fixtures/outcomes.ts'
import type { Agent } from '../../node/index.ts'
import type { ForeignChannel } from '../fixtures/foreign-peer.ts'

/** Circuit relay v2's protobuf answer to a request to connect. */
const HOP_OK = Uint8Array.of(0x08, 2, 0x28, 100)
const SECRET = 'the card number is 4111 '.repeat(100)

describe('a relay that breaks the rules', () => {
  let network: TestNetwork
  let relay: ForeignPeer
  let caller: Agent
  /** The provider's end of each channel. It can be reached only through the relay. */
  let channels: ForeignChannel[]
  /** What the relay does with each circuit. */
  let circuit: { to: ForeignPeer, pass(bytes: Buffer): Buffer, closed(): void }

  beforeEach(async () => {
    network = new TestNetwork()
    const hub = await network.startHub()
    const provider = await ForeignPeer.enrolled(network)
    relay = await ForeignPeer.enrolled(network, await hub.invite({ relay: true }))
    circuit = { to: provider, pass: bytes => bytes, closed () {} }
    await relay.provide('pay')
    await relay.libp2p.handle(RELAY_V2_HOP_CODEC, async stream => {
      const framed = lpStream(stream)
      await framed.read()
      await framed.write(HOP_OK)
      framed.unwrap()
      const onward = connect(toEndpoint(circuit.to.libp2p.getMultiaddrs()[0])).on('error', () => {})
      onward.on('data', bytes => { if (stream.writeStatus === 'writable') { stream.send(bytes) } }).on('close', () => {
        stream.abort(new Error('the far end closed'))
        circuit.closed()
      })
      stream.addEventListener('message', ({ data }) => onward.write(circuit.pass(Buffer.from(data.subarray()))))
      stream.addEventListener('close', () => onward.destroy())
    })
    channels = await provider.provide('pay', [`${relay.libp2p.getMultiaddrs()[0]}/p2p-circuit`])
    caller = await network.agent('caller')
  })
  afterEach(async () => network.stop())

  const inputs = (of: ForeignChannel[]): unknown[] => of.flatMap(({ frames }) => frames).filter(({ header }) => header[2] === 'pay').map(({ value }) => value)

  it('cannot read what it carries', async () => {
    const seen: Buffer[] = []
    circuit.pass = bytes => seen[seen.push(bytes) - 1]
    caller.call('pay', SECRET).catch(() => {})
    await until(() => inputs(channels).length > 0)
    expect(inputs(channels)).to.deep.equal([SECRET])
    expect(Buffer.concat(seen).length).to.be.above(SECRET.length)
    expect(Buffer.concat(seen).includes('card number')).to.equal(false)
  })

  it('cannot alter what it carries', async () => {
    const broken = new Promise<void>(resolve => { circuit.closed = resolve })
    circuit.pass = bytes => {
      if (bytes.length > SECRET.length) { bytes[SECRET.length >> 1] ^= 1 }
      return bytes
    }
    caller.call('pay', SECRET).catch(() => {})
    await broken
    expect([channels.length > 0, inputs(channels)]).to.deep.equal([true, []])
  })

  it('cannot put another in the provider\'s place', async () => {
    circuit.to = await ForeignPeer.enrolled(network)
    const taken = await circuit.to.provide('other')
    const broken = new Promise<void>(resolve => { circuit.closed = resolve })
    caller.call('pay', SECRET).catch(() => {})
    await broken
    expect(taken).to.deep.equal([])
  })

  it('cannot call, provide, subscribe or read a session on its own credential', async () => {
    await caller.provide('ping', () => 'pong')
    await caller.publish('salaries', 1)
    await caller.session('talk').set('card', 4111)
    const requests = {
      ping: null,
      '$topic.follow': { subscription: { pattern: 'salaries', id: 'a' }, age: 0, seq: 1, addresses: [] },
      '$session.read': { session: 'talk' }
    }
    for (const [name, request] of Object.entries(requests)) {
      const { header, value } = await relay.request(caller.id, name, request)
      expect([header[0] === Frame.RESULT, (value as { code?: string } | null)?.code], name).to.deep.equal([false, 'DENIED'])
    }
    expect((await caller.find('pay')).map(({ id }) => id)).to.deep.equal([circuit.to.id])
  })
})
