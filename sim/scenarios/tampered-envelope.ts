import assert from 'node:assert/strict'
import { join } from 'node:path'
import { z } from 'zod'
import { HUB_FORMAT } from '../../bootstrap/hub-format.ts'
import { Mailbox } from '../../bootstrap/mailbox.ts'
import { Database, blob } from '../../node/database.ts'
import { Parcel } from '../../protocols/broadcast/envelope.ts'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { SEED_BYTES, SigningKey } from '../../protocols/signing.ts'
import { Meddler } from '../meddler.ts'
import { scenario } from '../scenario.ts'
import type { Hub } from '../../bootstrap/interface.ts'
import type { Sim } from '../interface.ts'

const HUB_HOST = { host: 'hub' }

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

async function tamperWithLetters (sim: Sim, hub: Hub): Promise<void> {
  const ran: unknown[] = []
  const [sender, away] = [await sim.agent({ name: 'sender' }), await sim.agent({ name: 'provider', setup: async agent => agent.provide('work', input => ran.push(input)) })]
  await away.stop()
  const tasks = [await sender.submit('work', 'altered'), await sender.submit('work', 'replayed')]
  await sender.stop()

  await hub.stop()
  await sim.program('intruder', async ({ storage, clock }, events) => {
    const database = Database.openOrFail(storage, join(storage.home, 'hub'), HUB_FORMAT)
    const [altered, replayed] = database.all(z.object({ number: z.number(), sealed: blob }), 'SELECT * FROM letter_bodies ORDER BY number')
    altered.sealed[altered.sealed.length - 1] ^= 1
    database.run('UPDATE letter_bodies SET sealed = ? WHERE number = ?', altered.sealed, altered.number)
    new Mailbox(database, clock, events).deposit(sender.id, away.id, [{ slot: 'again', sealed: replayed.sealed }])
    database.close()
    return { id: 'intruder', stop: async () => {} }
  }, HUB_HOST)
  await sim.restart(hub)

  const provider = await sim.restart(away)
  await sim.until(() => ran.length === 1)
  assert.deepEqual(provider.stats().refusals, { letter: 1, 'repeated letter': 1 })
  const again = await sim.restart(sender)
  for (const { id } of tasks) { await (await again.task(id)).result() }
  assert.deepEqual(ran, ['replayed', 'altered'])
}

export default scenario({
  about: 'A forwarder alters, forges and replays an envelope, and a hub alters and replays a letter. Each is refused and counted, and nothing is lost.',
  async run (sim) {
    const hub = await sim.hub(HUB_HOST)
    await tamperWithEnvelopes(sim, hub)
    await tamperWithLetters(sim, hub)
  }
})
