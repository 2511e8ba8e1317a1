import { RELAY_V2_HOP_CODEC, RELAY_V2_STOP_CODEC } from '@libp2p/circuit-relay-v2'
import { peerIdFromString } from '@libp2p/peer-id'
import { lpStream } from '@libp2p/utils'
import { multiaddr } from '@multiformats/multiaddr'
import { expect } from 'aegir/chai'
import { mayPunch } from '../../node/paths/puncher.ts'
import { toEndpoint } from '../../node/stack/addresses.ts'
import { askMirror } from '../../node/stack/mirror.ts'
import { KiB, MiB } from '../../protocols/limits.ts'
import { MAX_CIRCUITS } from '../../protocols/relay.ts'
import { ForeignPeer } from '../fixtures/foreign-peer.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { range, until } from '../fixtures/outcomes.ts'
import type { Hub } from '../../bootstrap/index.ts'
import type { Stream } from '@libp2p/interface'

/** Circuit relay v2's protobuf messages. */
const RESERVE = Uint8Array.of(0x08, 0)
const STOP_OK = Uint8Array.of(0x08, 1, 0x20, 100)

function connectTo (peer: ForeignPeer): Uint8Array {
  const { bytes } = peerIdFromString(peer.libp2p.peerId.toString()).toMultihash()
  return Uint8Array.of(0x08, 1, 0x12, bytes.length + 2, 0x0a, bytes.length, ...bytes)
}

describe('a hub as a relay', () => {
  let network: TestNetwork
  let hub: Hub

  beforeEach(async () => {
    network = new TestNetwork()
    hub = await network.startHub()
  })
  afterEach(async () => network.stop())

  async function hop (peer: ForeignPeer, request: Uint8Array): Promise<Stream> {
    const framed = lpStream(await (await peer.dial(hub.id)).newStream(RELAY_V2_HOP_CODEC, { maxOutboundStreams: 2 * MAX_CIRCUITS }))
    await framed.write(request)
    await framed.read()
    return framed.unwrap()
  }

  /** Two members, and the reader's end of each circuit that is opened to it. */
  async function pair (): Promise<{ open(): Promise<Stream>, ends: Stream[] }> {
    const [writer, reader] = await Promise.all([ForeignPeer.enrolled(network), ForeignPeer.enrolled(network)])
    const ends: Stream[] = []
    await reader.libp2p.handle(RELAY_V2_STOP_CODEC, async stream => {
      const framed = lpStream(stream)
      await framed.read()
      ends.push(framed.unwrap())
      stream.send(Uint8Array.of(STOP_OK.length, ...STOP_OK))
    }, { maxInboundStreams: 2 * MAX_CIRCUITS })
    await Promise.all([writer.greet(hub.id), reader.greet(hub.id)])
    await (await hop(reader, RESERVE)).close()
    return { ends, open: async () => hop(writer, connectTo(reader)) }
  }

  it('holds up the sender while the reader is slow, and then delivers everything', async () => {
    const { open, ends } = await pair()
    const [near, far] = [await open(), ends[0]]
    const total = 32 * MiB
    let received = 0
    far.pause()
    far.addEventListener('message', ({ data }) => { received += data.byteLength })
    for (let sent = 0; sent < total; sent += 64 * KiB) { near.send(new Uint8Array(64 * KiB)) }

    // Each round trip to the hub gives it the chance to take more.
    for (let left = Infinity; near.writeBufferLength < left;) {
      left = near.writeBufferLength
      await open()
    }
    expect(near.writeBufferLength).to.be.above(total - 8 * MiB)

    far.resume()
    await until(() => received === total)
  })

  it('opens 512 circuits for a member, counts the next as refused, and has room again when one closes', async () => {
    const { open } = await pair()
    const circuits = []
    while (circuits.length < MAX_CIRCUITS) { circuits.push(...await Promise.all(range(8).map(open))) }

    await expect(open()).to.be.rejected()
    expect(hub.status()).to.deep.include({ relay: { reservations: 1, circuits: MAX_CIRCUITS }, refusals: { 'relay circuits': 1 } })
    circuits[0].abort(new Error('done'))
    await until(() => hub.status().relay.circuits < MAX_CIRCUITS)
    await open()
  })

  it('gives a stranger no reservation', async () => {
    await expect(hop(await ForeignPeer.start(network), RESERVE)).to.be.rejected()
    expect(hub.status().relay.reservations).to.equal(0)
  })

  it('mirrors a client\'s address on its own port, and leaves the client\'s port free to use again', async () => {
    const ask = async (port: number): ReturnType<typeof askMirror> => askMirror(network.platform.network, toEndpoint(multiaddr(hub.addresses[0])), port, AbortSignal.timeout(10_000))
    const { local, mapped } = await ask(0)
    expect(mapped).to.deep.equal(local)
    expect((await ask(local.port)).mapped).to.deep.equal(local)
  })
})

describe('a punch', () => {
  it('goes to no address of this host, no well-known port, and no private network from outside one', () => {
    const may = (host: string, port = 40_000, own = '203.0.113.5'): boolean => mayPunch({ host, port }, { host: own, port: 1 })
    expect([may('198.51.100.7'), may('10.1.2.3', 40_000, '10.9.9.9')]).to.deep.equal([true, true])
    expect([may('127.0.0.1'), may('0.0.0.0'), may('169.254.1.1'), may('::1'), may('10.1.2.3'), may('198.51.100.7', 22)]).to.not.include(true)
  })
})
