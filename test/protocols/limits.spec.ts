import '../../protocols/polyfill.ts'
import { systemPlatform } from '../../node/platform/system.ts'
import { addressList } from '../../protocols/address.ts'
import { TROUBLES } from '../../protocols/alerts.ts'
import { Parcel, feedId } from '../../protocols/broadcast/envelope.ts'
import { entryOf } from '../../protocols/catalog.ts'
import { CHUNK, CHUNK_BYTES, LAST, RecordReader } from '../../protocols/channel/records.ts'
import { REMIND } from '../../protocols/directory.ts'
import { facts } from '../../protocols/federation.ts'
import { KiB, MiB } from '../../protocols/limits.ts'
import { DEPOSIT } from '../../protocols/mailbox.ts'
import { proof } from '../../protocols/membership/attestation.ts'
import { SEED_BYTES, SigningKey } from '../../protocols/signing.ts'
import { post } from '../../protocols/task.ts'
import { LEAVE_SPANS } from '../../protocols/trace.ts'
import { record } from '../fixtures/foreign-peer.ts'
import { keeps, names, reads, text } from '../fixtures/limits.ts'
import { range } from '../fixtures/outcomes.ts'

describe('a stated limit of the wire holds exactly, for', () => {
  const key = new SigningKey(Buffer.alloc(SEED_BYTES))
  const nothing = (): void => {}
  const reader = (): RecordReader => new RecordReader({ message: nothing, credited: nothing, owe: nothing })
  const parcel = (end: number, size: number): Parcel => Parcel.write({ feed: 'feed', first: 0, end, key: 0 }, [Buffer.alloc(size)], Buffer.alloc(32), key, systemPlatform().random)
  const report = { id: 'd1', round: 1, from: 0, entries: [] }
  const offer = { id: 'd1', round: 1, store: '', durable: true, movable: true, since: 0, again: false, heard: 0 }

  reads('a record', 63 * KiB, 'too long', size => { reader().read(record(LAST, Buffer.alloc(size))) })
  reads('a message', 65 * MiB, 'too long', size => {
    const [records, chunk] = [reader(), record(CHUNK, Buffer.alloc(CHUNK_BYTES))]
    range(Math.floor(size / CHUNK_BYTES)).forEach(() => { records.read(chunk) })
    records.read(record(LAST, Buffer.alloc(size % CHUNK_BYTES)))
  })

  reads('a card\'s addresses', 32, '32', count => addressList.parse(names(count)))
  reads('the revocations in a reminder', 64, '64', count => REMIND.request.parse({ revocations: range(count).map(() => Buffer.of()) }))
  reads('the spans that an agent leaves', 256, '256', count => LEAVE_SPANS.request.parse(names(count).map(id => ({ traceId: id, id, kind: 'call', name: id, age: 0, ms: 0 }))))
  reads('the troubles of one kind', 100, '100', count => TROUBLES.request.parse({ deadLetters: [], breakers: [], addresses: names(count) }))
  reads('a chain of certificates', 5, '5', count => proof.parse({ kind: 'x509', chain: range(count).map(() => Buffer.of()), at: 0, signature: Buffer.of() }))
  reads('the facts that a hub tells', 500, '500', count => facts.parse(range(count)))

  reads('a post\'s offers', 1024, '1024', count => post.parse({ offers: range(count).map(() => offer) }))
  reads('a post\'s reports', 1024, '1024', count => post.parse({ reports: range(count).map(() => report) }))
  reads('a task\'s id, after its first letter', 40, 'task id', size => post.parse({ reports: [{ ...report, id: `d${text(size)}` }] }))
  reads('a letter\'s slot', 64, '64', size => DEPOSIT.request.parse({ to: key.id, letters: [{ slot: text(size), sealed: Buffer.of() }] }))

  reads('a feed\'s id', 32, '32', size => feedId.parse(text(size)))
  reads('an envelope\'s messages', 2048, '2048', count => parcel(count, 0).open())
  reads('an envelope', 256 * KiB, 'too large', size => parcel(1, size - parcel(1, 0).bytes.length).open())

  keeps('a description in a catalog', 2000, size => entryOf({ name: 'a', description: text(size) }, key.id, false).description.length)
  keeps('the examples in a catalog', 100, count => entryOf({ name: 'a', examples: names(count) }, key.id, false).examples.length)
})
