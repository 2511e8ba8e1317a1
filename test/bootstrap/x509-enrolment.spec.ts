import { X509Certificate, sign } from 'node:crypto'
import { appendFileSync } from 'node:fs'
import { expect } from 'aegir/chai'
import { HOUR } from '../../protocols/limits.ts'
import { possessionMessage } from '../../protocols/membership/attestation.ts'
import { ForeignPeer } from '../fixtures/foreign-peer.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { AS_CA, AS_CLIENT, certify } from '../fixtures/organisation.ts'
import { failure } from '../fixtures/outcomes.ts'
import type { Hub } from '../../bootstrap/index.ts'
import type { Agent } from '../../node/index.ts'
import type { Issued } from '../fixtures/organisation.ts'

const SHOP = { CN: 'shop', O: 'acme', OU: 'sales' }

describe('enrolment with a certificate', () => {
  let network: TestNetwork
  let ca: Issued
  let hub: Hub
  let invite: string

  async function join ({ cert, key }: Issued, ...above: Issued[]): Promise<Agent> {
    appendFileSync(cert, above.map(({ pem }) => `\n${pem.cert}`).join(''))
    return network.agent('shop', { invite, certFile: cert, keyFile: key, dataDir: false })
  }

  beforeEach(async () => {
    network = new TestNetwork()
    ca = await certify(network.home, { CN: 'CA' }, AS_CA)
    const spiffe = { ca: ca.cert, require: { 'san.uri': 'spiffe://acme/*' } }
    hub = await network.startHub({ issuers: { corp: { x509: { ca: ca.cert, claims: { tenant: 'subject.O', roles: 'subject.OU' } } }, spiffe: { x509: spiffe } } })
    invite = await hub.invite({ issuer: 'corp' })
  })
  afterEach(async () => network.stop())

  it('takes the identity from a certificate under a CA that was added since the start, or under an intermediate that it brings', async () => {
    const middle = await certify(network.home, { CN: 'middle' }, AS_CA, ca)
    const added = await certify(network.home, { CN: 'RSA CA' }, AS_CA, undefined, { keyType: 'rsa' })
    appendFileSync(ca.cert, `\n${added.pem.cert}`)
    await join(await certify(network.home, SHOP, AS_CLIENT, added, { keyType: 'rsa' }))
    await join(await certify(network.home, SHOP, AS_CLIENT, middle), middle)

    expect(hub.agents().map(({ name, tenant, roles }) => [name, tenant, roles])).to.deep.equal(Array(2).fill(['shop', 'acme', ['sales']]))
  })

  it('refuses one that is forged, signed by a mere client, expired or for servers', async () => {
    const [twin, client] = await Promise.all([certify(network.home, { CN: 'CA' }, AS_CA), certify(network.home, { CN: 'client' }, AS_CLIENT, ca)])
    const past = { notBeforeDate: new Date(Date.now() - 2 * HOUR), notAfterDate: new Date(Date.now() - HOUR) }
    const lapsed = await certify(network.home, { CN: 'lapsed' }, AS_CA, ca, past)

    for (const above of [twin, client]) { await failure(join(await certify(network.home, SHOP, AS_CLIENT, above), above), 'DENIED', 'not under the issuer\'s CA') }
    await failure(join(await certify(network.home, SHOP, AS_CLIENT, ca, past)), 'DENIED', 'the certificate expired')
    await failure(join(await certify(network.home, SHOP, AS_CLIENT, lapsed), lapsed), 'DENIED', 'a CA above the certificate expired')
    await failure(join(await certify(network.home, SHOP, [{ name: 'extKeyUsage', serverAuth: true }], ca)), 'DENIED', 'not for client authentication')
  })

  it('refuses one under more intermediates than a CA above it allows', async () => {
    const middle = await certify(network.home, { CN: 'middle' }, [{ name: 'basicConstraints', cA: true, critical: true, pathLenConstraint: 0 }], ca)
    const extra = await certify(network.home, { CN: 'extra' }, AS_CA, middle)

    await failure(join(await certify(network.home, SHOP, AS_CLIENT, extra), extra, middle), 'DENIED', 'allows 0 intermediates')
    await join(await certify(network.home, SHOP, AS_CLIENT, middle), middle)
  })

  it('takes a proof of the key only from the peer that it was made for, at that hub, and while it is fresh', async () => {
    const { pem } = await certify(network.home, SHOP, AS_CLIENT, ca)
    const peer = await ForeignPeer.start(network)
    const own = peer.libp2p.peerId.toString()
    const enrol = async (key: string, id: string, at: number, where = hub.id): Promise<string | undefined> => {
      const proof = { kind: 'x509', chain: [new X509Certificate(pem.cert).raw], at, signature: sign('sha256', possessionMessage(id, where, at), key) }
      return (await peer.enrol({ invite, name: 'shop', proof })).error?.message
    }

    expect(await enrol(ca.pem.key, own, Date.now())).to.include('has not shown')
    expect(await enrol(pem.key, hub.id, Date.now())).to.include('has not shown')
    expect(await enrol(pem.key, own, Date.now(), own)).to.include('has not shown')
    expect(await enrol(pem.key, own, Date.now() - HOUR)).to.include('Check the clocks')
    expect(await enrol(pem.key, own, Date.now())).to.equal(undefined)
  })

  it('is not fooled by a name that reads as two', async () => {
    invite = await hub.invite({ issuer: 'spiffe' })
    const withUri = async (value: string): Promise<Issued> => certify(network.home, SHOP, [{ name: 'subjectAltName', altNames: [{ type: 2, value: 'shop.acme' }, { type: 6, value }] }], ca)

    await failure(join(await withUri('spiffe://other/x, URI:spiffe://acme/shop')), 'DENIED', 'san.uri')
    await join(await withUri('spiffe://acme/shop'))
  })

  it('keeps a revoked subject out, even with a new certificate', async () => {
    await join(await certify(network.home, SHOP, AS_CLIENT, ca))
    await hub.revoke('shop')
    await failure(join(await certify(network.home, SHOP, AS_CLIENT, ca)), 'DENIED', 'was revoked')
  })
})
