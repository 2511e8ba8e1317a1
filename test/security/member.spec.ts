import { expect } from 'aegir/chai'
import { Frame } from '../../protocols/call/frames.ts'
import { ForeignPeer, packr } from '../fixtures/foreign-peer.ts'
import { TestNetwork } from '../fixtures/network.ts'
import type { Hub } from '../../bootstrap/index.ts'
import type { Agent } from '../../node/index.ts'

describe('a member that breaks the rules', () => {
  const network = new TestNetwork()
  let hub: Hub
  let bank: Agent
  let insider: ForeignPeer
  let outsider: ForeignPeer

  const answer = async (peer: ForeignPeer, id: string, name: string, input?: unknown): Promise<unknown> => (await peer.request(id, name, input)).value
  const contentOf = (signed: Buffer): Record<string, unknown> => packr.unpack(packr.unpack(signed)[2])

  before(async () => {
    hub = await network.startHub()
    bank = await network.agent('bank', { invite: await hub.invite({ tenant: 'bank' }) })
    await bank.provide('refund', { description: 'Pay money back' }, () => 'refunded')
    insider = await ForeignPeer.enrolled(network, await hub.invite({ tenant: 'bank' }))
    outsider = await ForeignPeer.enrolled(network)
    for (const peer of [insider, outsider]) {
      await peer.request(hub.id, '$directory.join', { card: await peer.sign('card', { credential: peer.credential, seq: 1, addresses: [], capabilities: [] }) })
    }
  })
  after(async () => network.stop())

  it('cannot do what only a hub may', async () => {
    // It serves nothing about intents until it has matched one.
    await bank.match('pay my money back')
    const ring = { hub: insider.id, to: bank.id }
    const ofBoth = { '$mailbox.ring': ring, '$trace.spans': { limit: 1 }, '$audit.search': { limit: 1 } }
    const requests = {
      [bank.id]: {
        ...ofBoth,
        $probe: null,
        $traffic: { flows: 1 },
        '$directory.changed': { listings: [], revocations: [] },
        '$catalog.changed': { tenant: 'bank' },
        '$catalog.explain': { text: 'refund' },
        '$route.inspect': null,
        '$route.explain': { capability: 'refund' },
        '$task.operate': { verb: 'list', query: {} }
      },
      [hub.id]: {
        ...ofBoth,
        '$hubs.tell': { fresh: true, facts: [], cursor: 0, sightings: [], level: false, documents: '' },
        '$hub.forward': { agent: bank.id, service: '$route.inspect', request: null },
        '$alerts.share': { concerns: [] }
      }
    }
    for (const [id, all] of Object.entries(requests)) {
      for (const [name, request] of Object.entries(all)) { expect(await answer(insider, id, name, request), name).to.include({ code: 'DENIED' }) }
    }
  })

  it('cannot revoke another by reminding the hub of a revocation that no hub signed', async () => {
    const forged = await insider.sign('revocation', { id: bank.id, invite: '', at: Date.now(), certificate: contentOf(insider.credential).certificate })
    expect(await answer(insider, hub.id, '$directory.remind', { revocations: [forged] })).to.have.property('code')
    expect(hub.status().revoked).to.equal(0)
  })

  it('cannot raise its own credential, or admit another key', async () => {
    const terms = contentOf(insider.credential)
    const raised = await insider.sign('credential', { ...terms, roles: ['admin'] })
    expect((await insider.greet(bank.id, raised)).error?.code).to.equal('DENIED')
    expect((await insider.enrol({ renew: raised })).error?.code).to.equal('DENIED')

    const friend = await ForeignPeer.start(network)
    const invite = await insider.sign('invite', { ...terms, id: 'own', network: hub.network, hubs: [], name: '*', uses: null, created: 0, expires: null })
    expect((await friend.enrol({ invite: `reach1_${invite.toString('base64url')}`, name: 'friend' })).error?.details.reason).to.equal('foreign')
    expect((await friend.enrol({ renew: insider.credential })).error?.code).to.equal('DENIED')
  })

  it('cannot publish a card for another, or under another\'s credential', async () => {
    const { card: theirs } = await answer(insider, bank.id, '$card.get') as { card: Buffer }
    for (const card of [theirs, await insider.sign('card', { ...contentOf(theirs), seq: Date.now() * 2, capabilities: [] })]) {
      expect(await answer(insider, hub.id, '$directory.publish', { card })).to.include({ code: 'DENIED' })
    }
    expect(hub.capabilities()[0].providers.map(({ id }) => id)).to.deep.equal([bank.id])
  })

  it('cannot call, find or write to an agent of another tenant', async () => {
    const interest = { tenant: 'bank', capability: 'refund' }
    const letters = { to: bank.id, letters: [{ slot: 'a', sealed: Buffer.alloc(64) }] }
    /** For each way, whether it got through. */
    async function tryAll (peer: ForeignPeer): Promise<boolean[]> {
      const isAnswered = async (id: string, name: string, input?: unknown): Promise<boolean> => (await peer.request(id, name, input)).header[0] === Frame.RESULT
      const shows = async (name: string, input: unknown): Promise<boolean> => Buffer.from(packr.pack(await answer(peer, hub.id, name, input))).includes('Pay money back')
      return [
        await isAnswered(bank.id, 'refund'),
        await isAnswered(bank.id, '$card.get'),
        await isAnswered(hub.id, '$mailbox.deposit', letters),
        await shows('$directory.watch', { add: [interest] }),
        await shows('$catalog.read', { tenant: 'bank', have: [] }),
        await shows('$doctor.where-is', { agent: bank.id })
      ]
    }
    expect(await tryAll(insider)).not.to.include(false)
    expect(await tryAll(outsider)).not.to.include(true)
  })

  it('cannot take or recall another\'s letters', async () => {
    const thief = await ForeignPeer.enrolled(network, await hub.invite({ tenant: 'bank' }))
    await insider.request(hub.id, '$mailbox.deposit', { to: insider.id, letters: [{ slot: 'kept', sealed: Buffer.alloc(64) }] })
    expect(await answer(thief, hub.id, '$mailbox.recall', { to: insider.id, letters: [{ slot: 'kept', deposits: 1 }] })).to.deep.equal([])
    expect(await answer(thief, hub.id, '$mailbox.collect', { done: [0, 1, 2, 3, 4] })).to.deep.equal([])
    expect(await answer(insider, hub.id, '$mailbox.collect', { done: [] })).to.have.length(1)
  })
})
