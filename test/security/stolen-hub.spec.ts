import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { diskStorage } from '../../node/platform/disk-storage.ts'
import { DOCUMENT, MAX_DOCUMENTS } from '../../protocols/document.ts'
import { DAY } from '../../protocols/limits.ts'
import { CREDENTIAL } from '../../protocols/membership/credential.ts'
import { readInvite } from '../../protocols/membership/invite.ts'
import { termsMark } from '../../protocols/membership/retirement.ts'
import { ForeignPeer } from '../fixtures/foreign-peer.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { nextEvent } from '../fixtures/next-event.ts'
import { range, until } from '../fixtures/outcomes.ts'
import { Thief } from './thief.ts'
import type { ReachHub } from '../../bootstrap/hub.ts'
import type { Hub, RetiredHub } from '../../bootstrap/index.ts'
import type { Agent } from '../../node/index.ts'

const FAR = Date.now() + 30_000 * DAY

/** The hub that made the network is stolen, after its root key was taken off it. */
class Theft extends TestNetwork {
  honest!: Hub
  stolen!: Hub
  thief!: Thief
  rootKey!: string
  since!: Date
  /** Enrolled by the hub that is stolen, before it was. */
  provider!: Agent

  async setUp (before: (stolen: Hub) => Promise<unknown> = async () => {}): Promise<this> {
    const dataDir = join(this.home, 'stolen')
    this.stolen = await this.startHub({ dataDir })
    this.honest = await this.startHub({ dataDir: join(this.home, 'honest'), invite: await this.stolen.invite({ hub: true }) })
    this.rootKey = this.stolen.rootKey.export()
    this.stolen.rootKey.remove(this.rootKey)
    this.provider = await this.member('provider', this.stolen)
    await this.provider.provide('whoami', (_, { caller }) => caller.name)
    await before(this.stolen)
    await this.stolen.stop()
    await until(() => this.honest.agents().some(({ id, hub }) => id === this.provider.id && hub === this.honest.id))
    this.since = new Date()
    await until(() => Date.now() > this.since.getTime())
    this.thief = await Thief.of(this, dataDir, this.honest)
    return this
  }

  async member (name: string, at?: Hub): Promise<Agent> {
    return this.agent(name, { invite: await at?.invite({ uses: 1 }) }, { storage: diskStorage(join(this.home, 'hosts', name)) })
  }

  async foreign (at: Hub): Promise<ForeignPeer> {
    const peer = Object.assign(await ForeignPeer.start(this), { hub: at })
    await peer.enrol({ invite: await at.invite(), name: 'foreign' })
    return peer
  }

  async retire (): Promise<RetiredHub | undefined> {
    const heard = nextEvent(this.provider, 'document', { name: `retired:${this.stolen.id}` })
    return (await Promise.all([this.honest.retire(this.stolen.id, { rootKey: this.rootKey, stolenSince: this.since }), heard]))[0]
  }

  /** Gives a member documents, and resolves to the bodies of those that it then passes on. */
  async trade (by: ForeignPeer, id: string, documents: Buffer[] = []): Promise<Record<string, unknown>> {
    const { value } = await by.request(id, '$documents.trade', { have: [], documents })
    return Object.fromEntries((value as { documents: Buffer[] }).documents.map(signed => DOCUMENT.open(signed).content).map(({ name, body }) => [name, body]))
  }
}

describe('a stolen hub', () => {
  let theft: Theft

  beforeEach(() => { theft = new Theft() })
  afterEach(async () => theft.stop())

  describe('before it is retired', () => {
    it('makes no hub, by certificate, credential or invite', async () => {
      const { thief, honest, provider } = await theft.setUp()
      const other = Object.assign(await ForeignPeer.start(theft), { hub: honest })
      const terms = CREDENTIAL.open(await thief.credential(other.id, { kind: 'hub' })).content
      const selfSigned = await other.sign('credential', { ...terms, certificate: await thief.peer.sign('certificate', { hub: other.id }) })
      for (const credential of [selfSigned, await thief.credential(other.id, { kind: 'hub' })]) {
        expect((await other.greet(provider.id, credential)).error?.details.reason).to.equal('stranger')
      }
      honest.rootKey.import(theft.rootKey)
      expect((await other.enrol({ invite: await thief.invite({ kind: 'hub' }), name: 'hub' })).error?.code).to.equal('DENIED')
    })

    it('takes no other hub out, by revoking, retiring or unlisting it', async () => {
      const { thief, honest, provider } = await theft.setUp()
      const revocation = await thief.revocation(honest.id)
      const forged = [await thief.document(`retired:${honest.id}`, FAR, { at: 0, upheld: Buffer.alloc(0), floors: [] }), await thief.document(`hub:${honest.id}`, FAR, { addresses: [] })]
      await thief.tell([{ kind: 'revocation', signed: revocation, heard: 0 }])
      await thief.peer.request(provider.id, '$directory.changed', { listings: [], revocations: [revocation] })
      for (const id of [honest.id, provider.id]) {
        const held = await theft.trade(thief.peer, id, forged)
        expect(held).to.deep.include({ [`hub:${honest.id}`]: { addresses: honest.addresses } }).and.not.have.property(`retired:${honest.id}`)
      }
      await provider.provide('later', () => 'found')
      expect(honest.status()).to.include({ revoked: 0, capabilities: 2 })
    })

    it('leaves no count without a successor, of a document or of a member\'s joins', async () => {
      const { thief, honest, provider } = await theft.setUp()
      expect(await theft.trade(thief.peer, honest.id, [await thief.document('rules', Number.MAX_SAFE_INTEGER, 'for ever')])).not.to.have.property('rules')
      expect(await theft.trade(thief.peer, honest.id, [await thief.document('rules', FAR, 'for long')])).to.include({ rules: 'for long' })
      await Promise.all([nextEvent(provider, 'document', { name: 'rules', hub: honest.id }), (honest as ReachHub).publishDocument('rules', 'ours')])

      await provider.stop()
      await thief.tell([], [{ id: provider.id, hub: thief.peer.id, turn: Number.MAX_SAFE_INTEGER, step: 0, presence: 'offline', since: Date.now(), seq: 0 }])
      await theft.member('provider')
      expect(honest.status().joined).to.equal(1)
    })

    it('alters no member\'s card', async () => {
      const { thief, honest, provider } = await theft.setUp()
      const card = await thief.peer.sign('card', { credential: await thief.credential(provider.id), seq: FAR, addresses: [], capabilities: [{ name: 'planted' }] })
      await thief.tell([], [{ id: provider.id, hub: honest.id, turn: 0, step: 0, presence: 'online', since: 0, seq: FAR, card }])
      expect(honest.capabilities().map(({ name }) => name)).to.deep.equal(['whoami'])
      expect(honest.status().refusals.card).to.equal(1)
    })
  })

  describe('once it is retired', () => {
    it('admits nobody, whatever the date on the credential, and loses those that it had let in', async () => {
      const { thief, honest, provider } = await theft.setUp()
      const inside = await thief.accomplice()
      expect((await inside.request(provider.id, 'whoami')).value).to.equal('accomplice')
      const connection = await inside.dial(provider.id)
      await theft.retire()
      await until(() => connection.status !== 'open')

      for (const peer of [inside, await thief.accomplice(), thief.peer]) {
        for (const id of [honest.id, provider.id]) { expect((await peer.greet(id)).error?.details.reason).to.equal('revoked') }
        expect((await peer.enrol({ renew: peer.credential })).error?.code).to.equal('DENIED')
      }
      expect((await inside.enrol({ invite: await thief.invite(), name: 'again' })).error?.details.reason).to.equal('closed')
    })

    it('keeps no member that it passed through an honest hub, or planted on its roll', async () => {
      const { thief, honest, provider } = await theft.setUp()
      const [renewed, invited, planted] = [await thief.accomplice(), await thief.accomplice(), await thief.accomplice()]
      await renewed.enrol({ renew: renewed.credential })
      await renewed.enrol({ renew: renewed.credential })
      await invited.enrol({ invite: await thief.invite(), name: 'invited' })
      expect([renewed, invited].map(({ credential }) => CREDENTIAL.open(credential).signer)).to.deep.equal([honest.id, honest.id])
      const terms = CREDENTIAL.open(planted.credential).content
      await thief.tell([{ ...terms, kind: 'member', hub: false, mark: termsMark(terms), heard: 0 }])
      expect(honest.status().members).to.equal(4)
      await renewed.provide('whoami')
      const bystander = await theft.member('bystander', honest)
      expect(await bystander.find('whoami')).to.have.length(2)

      expect((await theft.retire())?.shutOut.map(({ id }) => id)).to.deep.equal([renewed.id])
      for (const peer of [renewed, invited, planted]) { expect((await peer.greet(provider.id)).error?.details.reason).to.equal('revoked') }
      await until(async () => (await bystander.find('whoami')).length === 1)
      expect(await bystander.call('whoami')).to.equal('bystander')
    })

    it('gets no key in through an invite that was revoked, or under a name that it does not admit, by having planted it on the roll', async () => {
      const { thief, honest } = await theft.setUp()
      const [revoked, narrow, open] = [await honest.invite(), await honest.invite({ name: 'worker' }), await honest.invite()]
      await honest.invite({ name: 'payments' })
      const tries = await Promise.all([[revoked, 'any', 'closed'], [narrow, 'root', 'name'], [open, 'payments', 'name']].map(async ([invite, name, reason]) => {
        const peer = await thief.accomplice()
        const terms = { ...CREDENTIAL.open(peer.credential).content, name, invite: readInvite(invite).id }
        await thief.tell([{ ...terms, kind: 'member', hub: false, mark: termsMark(terms), heard: 0 }])
        return { peer, invite, name, reason }
      }))
      await theft.retire()
      await honest.revokeInvite(revoked)
      for (const { peer, invite, name, reason } of tries) { expect((await peer.enrol({ invite, name })).error?.details.reason, name).to.equal(reason) }
    })

    it('gives a member that was kept no other name, role or tenant, and no more time', async () => {
      let kept!: ForeignPeer
      const { thief, provider } = await theft.setUp(async stolen => { kept = await theft.foreign(stolen) })
      await theft.retire()
      kept.hub = theft.honest
      const terms = CREDENTIAL.open(kept.credential).content
      for (const raised of [{ name: 'root' }, { named: true }, { roles: ['admin'] }, { tenant: 'bank' }, { kind: 'relay' }]) {
        expect((await kept.greet(provider.id, await thief.credential(kept.id, { ...terms, ...raised }))).error?.details.reason).to.equal('revoked')
      }
      const lasting = await thief.credential(kept.id, { ...terms, expires: FAR })
      expect((await kept.greet(provider.id, lasting)).error).to.equal(undefined)
      const { clock } = theft.platform
      await theft.honest.stop()
      kept.hub = await theft.startHub({ dataDir: join(theft.home, 'honest') }, { clock: { now: () => clock.now() + 8 * DAY, monotonic: () => clock.monotonic(), after: (ms, then) => clock.after(ms, then) } })
      expect((await kept.greet(kept.hub.id, lasting)).error?.details.reason).to.equal('expired')
    })

    it('keeps no document in force that it wrote since, however high its counter and however many it wrote', async () => {
      const { thief, honest, provider } = await theft.setUp(async stolen => (stolen as ReachHub).publishDocument('rules', 'honest'))
      const witness = await theft.foreign(honest)
      await theft.trade(thief.peer, honest.id, await Promise.all(range(20).map(async edition => thief.document('rules', FAR + edition, 'stolen'))))
      for (const id of [honest.id, provider.id]) {
        const junk = await Promise.all(range(MAX_DOCUMENTS).map(async index => thief.document(`junk ${index}`, 1, id)))
        for (let at = 0; at < junk.length; at += 128) { await thief.peer.request(id, '$documents.trade', { have: [], documents: junk.slice(at, at + 128) }) }
      }
      // The provider alone is shown this one.
      const secret = await thief.document('rules', FAR + 1000, 'stolen')
      await thief.peer.request(provider.id, '$documents.trade', { have: [], documents: [secret] })

      expect((await theft.retire())?.documents).to.deep.equal(['rules'])
      await until(async () => (await theft.trade(witness, provider.id)).rules === 'honest')
      for (const id of [honest.id, provider.id]) {
        const held = await theft.trade(witness, id, [secret, await thief.document('fresh', 1, 'stolen')])
        expect(held).to.have.all.keys('rules', 'dht', `hub:${honest.id}`, `retired:${thief.peer.id}`).and.include({ rules: 'honest' })
      }
    })

    it('leaves a first policy only until another is applied, whatever its counter', async () => {
      const { thief, honest, provider } = await theft.setUp()
      const witness = await theft.foreign(honest)
      await theft.trade(thief.peer, provider.id, [await thief.document('policy', FAR, { version: 1, policies: [{ tenant: 'default', rules: [] }] })])
      expect((await witness.request(provider.id, 'whoami')).value).to.include({ code: 'DENIED' })
      await theft.retire()
      expect((await witness.request(provider.id, 'whoami')).value).to.include({ code: 'DENIED' })
      await honest.applyPolicy({ policies: [] })
      await until(async () => (await witness.request(provider.id, 'whoami')).value === 'foreign')
    })

    it('takes no policy with it, even if the operator\'s first came after the time that was given', async () => {
      const { thief, honest, provider } = await theft.setUp()
      const policies = [{ tenant: 'default', rules: [] }]
      for (const [at, edition] of [policies, []].entries()) {
        await theft.trade(thief.peer, honest.id, [await thief.document('policy', FAR + at, { version: 1, policies: edition })])
      }
      expect(await theft.retire()).to.include({ policyInDoubt: true })
      expect(honest.policy().policies).to.deep.equal(policies)
      const witness = await theft.foreign(honest)
      await until(async () => (await witness.request(provider.id, 'whoami')).value !== 'foreign')
    })

    it('keeps nobody out that it revoked since, and lets nobody back that it had revoked before', async () => {
      let outcast!: ForeignPeer
      const { thief, honest, provider } = await theft.setUp(async stolen => {
        outcast = await theft.foreign(stolen)
        await stolen.revoke(outcast.id)
      })
      const victim = await theft.foreign(honest)
      const revocation = await thief.revocation(victim.id)
      await Promise.all([nextEvent(honest, 'member', { id: victim.id, state: 'revoked' }), thief.tell([{ kind: 'revocation', signed: revocation, heard: 0 }])])
      await thief.peer.request(provider.id, '$directory.changed', { listings: [], revocations: [revocation] })
      expect((await victim.greet(provider.id)).error?.details.reason).to.equal('revoked')

      expect((await theft.retire())?.reinstated.map(({ id }) => id)).to.deep.equal([victim.id])
      outcast.hub = honest
      for (const id of [honest.id, provider.id]) {
        expect((await victim.greet(id)).error).to.equal(undefined)
        expect((await outcast.greet(id)).error?.details.reason).to.equal('revoked')
      }
      expect(honest.status().revoked).to.equal(1)
    })

    it('gains nothing by backdating a revocation, at a hub that was added since', async () => {
      const { thief, honest, rootKey, since } = await theft.setUp()
      const victim = await theft.foreign(honest)
      await thief.tell([{ kind: 'revocation', signed: await thief.revocation(victim.id), heard: 0 }])
      honest.rootKey.import(rootKey)
      const added = await theft.startHub({ dataDir: false, invite: await honest.invite({ hub: true }) })
      expect((await added.retire(thief.peer.id, { rootKey, stolenSince: since }))?.reinstated.map(({ id }) => id)).to.deep.equal([victim.id])
    })

    it('stays out with every hub down, and for a member that was away', async () => {
      const { thief, honest, provider } = await theft.setUp()
      await (await theft.member('away', honest)).stop()
      await until(() => honest.status().dhtServers.includes(provider.id))
      await theft.retire()
      const accomplice = await thief.accomplice()
      const known = honest.agents()
      await honest.stop()

      const away = await theft.member('away')
      await Promise.all([nextEvent(away, 'document', { name: `retired:${thief.peer.id}` }), away.call('whoami')])
      accomplice.hub = { id: honest.id, agents: () => known } as Hub
      expect((await accomplice.greet(provider.id)).error?.details.reason).to.equal('revoked')
    })
  })
})
