import assert from 'node:assert/strict'
import { ENVELOPE } from '../../protocols/broadcast/envelope.ts'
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
  assert.equal(envelope.includes('supplier'), false, 'a forwarder can read')

  // As the next message, under the old signature and then under another key's.
  const { content } = ENVELOPE.open(envelope)
  const resigned = ENVELOPE.sign({ ...content, first: content.end, end: content.end + 1 }, new SigningKey(Buffer.alloc(SEED_BYTES, 1)))
  const altered = Buffer.from(envelope)
  altered[altered.indexOf('first') + 'first'.length]++
  altered[altered.indexOf('end') + 'end'.length]++
  for (const forgery of [altered, resigned, envelope]) {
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
