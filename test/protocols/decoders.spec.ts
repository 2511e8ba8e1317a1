import { expect } from 'aegir/chai'
import fc from 'fast-check'
import { systemPlatform } from '../../node/platform/system.ts'
import { readBatch, readValues, writeBatch } from '../../protocols/broadcast/batch.ts'
import { Parcel } from '../../protocols/broadcast/envelope.ts'
import { openCard, signCard } from '../../protocols/card.ts'
import { DOCUMENT, openDocument } from '../../protocols/document.ts'
import { failureFromWire, failureToWire } from '../../protocols/failure.ts'
import { openLetter, writeLetter } from '../../protocols/mailbox.ts'
import { CERTIFICATE, CREDENTIAL, networkOf } from '../../protocols/membership/credential.ts'
import { readInvite, writeInvite } from '../../protocols/membership/invite.ts'
import { joinMarks, revocationMark, upholds } from '../../protocols/membership/retirement.ts'
import { REVOCATION } from '../../protocols/membership/revocation.ts'
import { Trust } from '../../protocols/membership/trust.ts'
import { readReflection, writeReflection } from '../../protocols/punch.ts'
import { SEED_BYTES, SigningKey } from '../../protocols/signing.ts'
import { INPUT, decode, encode, pack } from '../../protocols/value/codec.ts'
import { anyBytes, damaged, runs } from '../fixtures/arbitraries.ts'

const { clock } = systemPlatform()
const random = { bytes: (length: number) => Buffer.alloc(length, 7), fraction: () => 0 }
const [root, hub, agent] = [1, 2, 3].map(seed => new SigningKey(Buffer.alloc(SEED_BYTES, seed)))
const network = networkOf(root.id)
const trust = (): Trust => new Trust(network, clock)
const certificate = CERTIFICATE.sign({ hub: hub.id }, root)
const grant = { kind: 'agent' as const, tenant: 'default', roles: ['a'], provide: true, name: 'agent' }
const credential = trust().openCredential(CREDENTIAL.sign({ ...grant, id: agent.id, named: true, invite: 'a', issued: 0, expires: 8e15, certificate }, hub))
const invite = writeInvite({ ...grant, id: 'a', network, hubs: [], uses: null, created: 0, expires: null }, hub)

type Decoder = [valid: Uint8Array, read: (bytes: Buffer) => unknown]

/** What was signed, without the bytes that carried it. */
function contentOf (opened: object | undefined): unknown {
  return { ...opened, signed: undefined, text: undefined }
}

const SIGNED: Record<string, Decoder> = {
  credential: [credential.signed, bytes => contentOf(trust().openCredential(bytes))],
  revocation: [REVOCATION.sign({ id: agent.id, invite: 'a', at: 0, certificate }, hub), bytes => contentOf(trust().revoke(bytes))],
  document: [DOCUMENT.sign({ name: 'rules', counter: 1, body: { a: [1] }, certificate }, hub), bytes => contentOf(openDocument(bytes, trust()))],
  invite: [Buffer.from(invite), bytes => contentOf(readInvite(bytes.toString()))],
  card: [signCard({ credential, seq: 1, addresses: [], capabilities: new Map([['a', { name: 'a' }]]), allowedTenants: [] }, agent).signed, bytes => contentOf(openCard(bytes, trust()))],
  letter: [writeLetter({ to: hub.id, at: 0, post: { offers: [], reports: [] } }, { key: agent, credential }, random), bytes => openLetter(bytes, { key: hub, trust: trust() }, 0)],
  envelope: [Parcel.write({ feed: 'feed', first: 0, end: 1, key: 0 }, [Buffer.from('batch')], Buffer.alloc(SEED_BYTES), agent, random).bytes, bytes => new Parcel(bytes).open()]
}

const UNSIGNED: Record<string, Decoder> = {
  value: [encode({ text: 'text', list: [1.5, -0, null], at: new Date(0), big: 2n ** 70n, ...JSON.parse('{"__proto__":{"polluted":1}}') }, INPUT), decode],
  failure: [Buffer.from(pack(failureToWire({ code: 'DENIED', message: 'no', details: { reason: 'why' }, cause: new Error('cause') }))), bytes => failureFromWire(decode(bytes), 'DENIED')],
  batch: [Buffer.concat(writeBatch([[{ topic: 'news' }, 2]], [Buffer.of(1), Buffer.of(2)])), bytes => readValues(readBatch(bytes, 2).values as Buffer, 2)],
  reflection: [writeReflection({ host: '192.0.2.1', port: 1 }), readReflection]
}

function outcome (read: Decoder[1], bytes: Uint8Array): unknown {
  try {
    return read(Buffer.from(bytes))
  } catch (err) {
    expect(err).to.be.instanceOf(Error)
    expect(String(err)).not.to.match(/call stack|Invalid array length|allocation failed/)
    return err
  }
}

describe('the decoders of bytes from a peer', () => {
  for (const [name, [valid, read]] of Object.entries(SIGNED)) {
    it(`refuse a damaged ${name}, or read from it just what was signed`, () => {
      const original = read(Buffer.from(valid))
      fc.assert(fc.property(fc.oneof(damaged(valid), anyBytes), bytes => {
        const found = outcome(read, bytes)
        if (!(found instanceof Error)) { expect(found).to.deep.equal(original) }
      }), runs(300))
    })
  }

  for (const [name, [valid, read]] of Object.entries(UNSIGNED)) {
    it(`read a damaged ${name} or refuse it, with no runaway and no change to any prototype`, () => {
      read(Buffer.from(valid))
      fc.assert(fc.property(fc.oneof(damaged(valid), anyBytes), bytes => { outcome(read, bytes) }), runs(500))
      expect({}).not.to.have.property('polluted')
    })
  }

  it('read any bytes as a value that can be sent on unchanged, if at all', () => {
    fc.assert(fc.property(fc.oneof(damaged(UNSIGNED.value[0]), anyBytes), bytes => {
      const value = outcome(decode, bytes)
      if (!(value instanceof Error)) { expect(decode(encode(value, INPUT))).to.deep.equal(value) }
    }), runs(2000))
  })

  it('find in a retirement just the marks that it was given', () => {
    fc.assert(fc.property(fc.array(fc.nat(40)), fc.nat(40), (listed, wanted) => {
      const retirement = { at: 0, floors: new Map(), upheld: joinMarks(listed.map(id => revocationMark(String(id)))) }
      return upholds(retirement, revocationMark(String(wanted))) === listed.includes(wanted)
    }), runs(200))
  })
})
