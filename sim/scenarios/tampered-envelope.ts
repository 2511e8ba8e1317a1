import assert from 'node:assert/strict'
import { Parcel } from '../../protocols/broadcast/envelope.ts'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { SEED_BYTES, SigningKey } from '../../protocols/signing.ts'
import { Meddler } from '../meddler.ts'
import { scenario } from '../scenario.ts'
import type { Hub } from '../../bootstrap/interface.ts'
import type { Sim } from '../interface.ts'

async function tamperWithEnvelopes (sim: Sim, hub: Hub): Promise<void> {
  const heard: unknown[] = []
  const publisher = await sim.agent({ name: 'publisher' })
  const subscriber = await sim.agent({ name: 'subscriber', setup: async agent => agent.subscribe('orders', order => heard.push(order)) })
  const meddler = await Meddler.start(sim, hub, 'orders')
  const refused = (): number => subscriber.stats().refusals.envelope ?? 0
  await publisher.broadcast('orders', 'open')
  await meddler.link(subscriber)
  await sim.advance(2 * SECOND)

  await publisher.broadcast('orders', 'pay the supplier')
  await sim.advance(MINUTE)
  const [envelope] = meddler.overheard
  assert.equal(envelope.bytes.includes('supplier'), false, 'a forwarder can read')

  const { feed, end, key } = envelope.open()
  const secret = Buffer.alloc(SEED_BYTES, 1)
  const random = { bytes: (length: number) => Buffer.alloc(length), fraction: () => 0 }
  const forged = Parcel.write({ feed, first: end, end: end + 1, key }, [], secret, new SigningKey(secret), random)
  // A byte of the sealed batch, and one of the signed label.
  const altered = [envelope.bytes.length - 1, envelope.bytes.indexOf(feed)].map(at => new Parcel(Buffer.from(envelope.bytes.map((byte, index) => index === at ? byte ^ 1 : byte))))
  for (const forgery of [...altered, forged, envelope]) {
    const before = refused()
    assert.deepEqual(await meddler.send(forgery), [subscriber.id])
    await sim.until(() => refused() === before + 1, SECOND)
  }

  await publisher.broadcast('orders', 'close')
  assert.deepEqual(heard, ['open', 'pay the supplier', 'close'])
}

export default scenario({
  about: 'A forwarder alters, forges and replays an envelope. Each is refused and counted.',
  async run (sim) {
    await tamperWithEnvelopes(sim, await sim.hub())
  }
})
