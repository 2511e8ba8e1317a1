import { expect } from 'aegir/chai'
import { Packr } from 'msgpackr'
import { Frame } from '../../protocols/call/frames.ts'
import { ForeignPeer, packr, record } from '../fixtures/foreign-peer.ts'
import { HeldHandler } from '../fixtures/held-handler.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { collect, failure, range, until } from '../fixtures/outcomes.ts'
import type { Agent } from '../../node/index.ts'
import type { ForeignChannel } from '../fixtures/foreign-peer.ts'

const callOf = (id: number, capability = 'echo'): unknown[] => [Frame.CALL, id, capability, 0, '', 0]

/** A batch of one call, whose input is these bytes. */
function callWith (input: Uint8Array | number[]): Buffer {
  return record(0, Buffer.concat([Buffer.of(0x92), packr.pack([callOf(1)]), Buffer.from(input)]))
}

const MALFORMED: Record<string, Buffer> = {
  'bytes that are not MessagePack': callWith([0xc1]),
  'a value that is cut short': callWith([0xdd, 0xff, 0xff, 0xff, 0xff]),
  'bytes after the batch': callWith([1, 2]),
  'a value nested too deep': callWith([...range(101).map(() => 0x91), 1]),
  'msgpackr\'s record extension': callWith(new Packr({ useRecords: true }).pack({ shape: 1 })),
  'msgpackr\'s references': callWith([0xd6, 0x69, 0, 0, 0, 1, 0x90]),
  'a message that is no batch': record(0, packr.pack({ hello: 1 })),
  'a header of the wrong types': record(0, packr.pack([[[Frame.CALL, 'one', 7]], null])),
  'a record that is too long': Buffer.of(0, 0xff, 0xff, 0xff),
  'credit for bytes that were never sent': record(2, Buffer.alloc(6, 0xff)),
  'a second RESUME': record(0, packr.pack([[[Frame.RESUME]], []]))
}

describe('a peer written from the protocol page', () => {
  let network: TestNetwork
  let agent: Agent
  let peer: ForeignPeer
  let echoed: unknown[]

  before(async () => {
    network = new TestNetwork()
    await network.startHub()
    agent = await network.agent('native')
    await agent.provide('echo', input => {
      echoed.push(input)
      return input
    })
  })
  beforeEach(async () => {
    echoed = []
    peer = await ForeignPeer.enrolled(network)
  })
  after(async () => network.stop())

  it('is understood though it adds record types, frame kinds, flags and fields', async () => {
    const channel = await peer.channel(agent.id)
    channel.stream.send(Buffer.concat([record(9, Buffer.from('new')), record(200, Buffer.alloc(0))]))
    channel.send([99, 'new'], { kind: 'of frame' })
    channel.send([Frame.CALL, 1, 'echo', 0, '', 0b110, null, 'a new field'], { city: 'Beijing' })
    expect(await channel.take(Frame.RESULT)).to.deep.equal({ header: [Frame.RESULT, 1], value: { city: 'Beijing' } })
    channel.send(callOf(2, '$added.later'))
    expect((await channel.take(Frame.REFUSED)).value).to.include({ code: 'VERSION_MISMATCH' })
  })

  it('is told which field of a service\'s request does not fit', async () => {
    const { value } = await peer.request(agent.id, '$documents.trade', { have: [{ name: 'routing', counter: 1n, hub: agent.id }], documents: [] })
    expect(value).to.include({ code: 'INVALID_INPUT' }).and.have.property('message').that.matches(/^\$documents\.trade cannot read request\.have\[0\]\.counter: .*bigint\.$/)
  })

  it('is understood however its messages are cut into chunks and packets', async () => {
    const channel = await peer.channel(agent.id)
    const message = packr.pack([[callOf(1)], 'in pieces'])
    const bytes = Buffer.concat([record(1, message.subarray(0, 5)), record(2, Buffer.alloc(6)), record(1, message.subarray(5)), record(0, Buffer.alloc(0))])
    for (const byte of bytes) { channel.stream.send(Buffer.of(byte)) }
    expect((await channel.take(Frame.RESULT)).value).to.equal('in pieces')
  })

  it('gets a kept answer again after a break, and never a second run of one id', async () => {
    const first = await peer.channel(agent.id)
    first.send(callOf(1), 'once')
    await first.take(Frame.RESULT)
    first.stream.abort(new Error('cut'))

    const second = await peer.channel(agent.id, [[1, 0, 0]])
    expect((await second.take(Frame.RESULT)).value).to.equal('once')
    second.send([Frame.ACK, [1]])
    second.send(callOf(1), 'once')
    second.send(callOf(2), 'next')
    expect((await second.take(Frame.RESULT)).value).to.equal('next')
    expect(echoed).to.deep.equal(['once', 'next'])
  })

  it('loses only its own stream to a malformed frame, which is counted', async () => {
    const held = new HeldHandler()
    await agent.provide('held', held.handler)
    const other = await peer.channel(agent.id, [], 'control')
    other.send(callOf(1, 'held'), 'unharmed')

    for (const [what, bytes] of Object.entries(MALFORMED)) {
      const before = agent.stats().refusals['malformed frame'] ?? 0
      const channel = await peer.channel(agent.id)
      channel.stream.send(bytes)
      await channel.reset()
      expect(agent.stats().refusals['malformed frame'], what).to.equal(before + 1)
    }
    held.release()
    expect((await other.take(Frame.RESULT)).value).to.equal('unharmed')
    expect(echoed).to.deep.equal([])
  })

  it('is refused new calls, and forgets none, once it leaves too many answers unacknowledged', async () => {
    const channel = await peer.channel(agent.id)
    for (let id = 1; id <= 32_769; id += 1024) {
      const ids = range(Math.min(1024, 32_770 - id)).map(step => id + step)
      channel.stream.send(record(0, packr.pack([ids.map(id => callOf(id)), ...ids])))
    }
    await until(() => agent.stats().refusals['open runs'] === 1)
    channel.stream.abort(new Error('cut'))
    expect((await (await peer.channel(agent.id, [[1, 0, 0]])).take(Frame.RESULT)).value).to.equal(1)
    expect(echoed).to.have.length(32_768)
  })

  describe('as a provider', () => {
    let provided = 0

    async function called<T> (start: (capability: string) => Promise<T>): Promise<{ outcome: Promise<T>, channel: ForeignChannel, id: unknown }> {
      const capability = `foreign.${provided++}`
      const channels = await peer.provide(capability)
      const outcome = start(capability)
      await until(() => channels.length > 0)
      return { outcome, channel: channels[0], id: (await channels[0].take(Frame.CALL)).header[1] }
    }

    it('is found by its card, and settles a call once whatever else it says', async () => {
      const { outcome, channel, id } = await called(async capability => agent.call(capability))
      channel.send([77, id], 'a new kind')
      channel.send([Frame.RESULT, id, 'a new field'], 'first')
      channel.send([Frame.ERROR, id], { code: 'TIMEOUT', message: 'second' })
      expect(await outcome).to.equal('first')
      expect((await channel.take(Frame.ACK)).header[1]).to.deep.equal([id])
    })

    it('may fail with a code that is not known yet', async () => {
      const { outcome, channel, id } = await called(async capability => agent.call(capability))
      channel.send([Frame.ERROR, id], { code: 'OUT_OF_TOKENS', message: 'none left', addedLater: true })
      expect((await failure(outcome, 'HANDLER_FAILED', 'none left')).details).to.include({ code: 'OUT_OF_TOKENS' })
    })

    it('cannot make a stream look finished with a malformed frame', async () => {
      const items: unknown[] = []
      const { outcome, channel, id } = await called(async capability => collect(agent.stream(capability), items))
      channel.send([Frame.ITEM, id, 1], 7)
      channel.stream.send(record(0, Buffer.of(0xc1)))
      await failure(outcome, 'OUTCOME_UNKNOWN', 'malformed frame')
      expect(items).to.deep.equal([7])
    })

    it('is not sent a call again once it has forgotten the session', async () => {
      const { outcome, channel } = await called(async capability => agent.call(capability))
      channel.stream.abort(new Error('cut'))
      await failure(outcome, 'OUTCOME_UNKNOWN', 'gave up waiting')
    })
  })
})
