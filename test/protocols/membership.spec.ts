import { expect } from 'aegir/chai'
import { Frame } from '../../protocols/call/frames.ts'
import { DAY, MINUTE } from '../../protocols/limits.ts'
import { CHANNEL, ForeignChannel, ForeignPeer, packr } from '../fixtures/foreign-peer.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { failure, until } from '../fixtures/outcomes.ts'
import { SteppedClock } from '../fixtures/stepped-clock.ts'
import type { Hub } from '../../bootstrap/index.ts'
import type { Agent, AgentOptions } from '../../node/index.ts'

const DHT = '/agent-reach/kad/1.0.0'
/** FIND_NODE for a key of one byte, behind its length. */
const FIND_NODE = Uint8Array.of(5, 0x08, 4, 0x12, 1, 0)

describe('membership', () => {
  let network: TestNetwork
  let clock: SteppedClock
  let hub: Hub
  let provider: Agent

  const start = async (name: string, options?: Partial<AgentOptions>): Promise<Agent> => network.agent(name, options, { clock })

  beforeEach(async () => {
    network = new TestNetwork()
    clock = new SteppedClock(network.platform.clock)
    hub = await network.startHub({}, { clock })
    provider = await start('provider')
    await provider.provide('who', (_, ctx) => ctx.caller)
  })
  afterEach(async () => network.stop())

  describe('a stranger', () => {
    /** Whether the far end says anything before it ends the stream. */
    async function isAnswered (peer: ForeignPeer, id: string, protocol: string): Promise<boolean> {
      const stream = await (await peer.dial(id)).newStream(protocol)
      if (protocol === DHT) { stream.send(FIND_NODE) } else { new ForeignChannel(stream).send([Frame.OPEN, 'epoch', 1, 'normal']) }
      return new Promise(resolve => {
        stream.addEventListener('message', () => { resolve(true) })
        stream.addEventListener('close', () => { resolve(false) })
      })
    }

    it('reaches neither the channel nor the DHT, until it has enrolled and greeted', async () => {
      const peer = await ForeignPeer.start(network)
      await until(() => hub.status().dhtServers.includes(provider.id))
      const tryAll = async (): Promise<boolean[]> => Promise.all([isAnswered(peer, hub.id, DHT), isAnswered(peer, provider.id, DHT), isAnswered(peer, hub.id, CHANNEL), isAnswered(peer, provider.id, CHANNEL)])
      expect(await tryAll()).to.deep.equal([false, false, false, false])
      expect([hub.status().refusals.stranger, provider.stats().refusals.stranger]).to.deep.equal([2, 2])

      await peer.enrol({ invite: await hub.invite(), name: 'foreign' })
      await Promise.all([peer.greet(hub.id), peer.greet(provider.id)])
      expect(await tryAll()).to.deep.equal([true, true, true, true])
    })

    it('is not admitted on a credential that is borrowed, altered, self-made or of another network', async () => {
      const [member, stranger] = [await ForeignPeer.enrolled(network), await ForeignPeer.start(network)]
      const [version, publicKey, body, signature] = packr.unpack(member.credential)
      const content = { ...packr.unpack(body), id: stranger.libp2p.peerId.toString() }
      const certificate = await stranger.sign('certificate', { hub: content.id })
      const credentials = [
        member.credential,
        Buffer.from(packr.pack([version, publicKey, Buffer.from(packr.pack(content)), signature])),
        await stranger.sign('credential', content),
        await stranger.sign('credential', { ...content, certificate })
      ]
      for (const credential of credentials) {
        expect((await stranger.greet(provider.id, credential)).error?.details).to.deep.equal({ reason: 'stranger' })
        expect((await stranger.enrol({ renew: credential })).error?.details).to.deep.equal({ reason: 'stranger' })
      }
      expect(provider.stats().refusals.credential).to.equal(4)
    })
  })

  describe('tenants', () => {
    it('tells a handler the caller\'s tenant and roles, as its invite fixed them', async () => {
      const caller = await start('auditor', { invite: await hub.invite({ roles: ['admin'] }) })
      expect(await caller.call('who')).to.deep.equal({ id: caller.id, name: 'auditor', tenant: 'default', roles: ['admin'] })
    })

    it('are closed to each other, and show each other no names', async () => {
      const invite = await hub.invite({ tenant: 'acme' })
      const outsider = await start('outsider', { invite })
      expect(await outsider.find('who', { tenant: 'default' })).to.deep.equal([])
      await failure(outsider.call('who', null, { tenant: 'default', to: provider.id }), 'NO_PROVIDER')
      expect((await failure(outsider.call('whom', null, { tenant: 'default' }), 'NO_PROVIDER')).details.near).to.deep.equal([])

      const direct = await (await ForeignPeer.enrolled(network, invite)).channel(provider.id)
      direct.send([Frame.CALL, 1, 'who', 0, '', 0])
      direct.send([Frame.CALL, 2, '$card.get', 0, '', 0])
      expect([(await direct.take(Frame.REFUSED)).value, (await direct.take(Frame.ERROR)).value].map(value => (value as { code: string }).code)).to.deep.equal(['DENIED', 'DENIED'])
    })

    it('open as far as allowedTenants says, to callers that name the tenant', async () => {
      await (await start('partner', { allowedTenants: ['acme'] })).provide('shared', () => 'partner')
      await (await start('public', { allowedTenants: ['*'] })).provide('shared', () => 'public')
      const [acme, other] = await Promise.all(['acme', 'other'].map(async tenant => start(tenant, { invite: await hub.invite({ tenant }) })))
      await failure(acme.call('shared'), 'NO_PROVIDER')
      expect(await acme.call('shared', null, { tenant: 'default', to: 'partner' })).to.equal('partner')
      expect((await other.find('shared', { tenant: 'default' })).map(({ name }) => name)).to.deep.equal(['public'])
    })
  })

  describe('credentials', () => {
    it('are renewed past half time, so a member outlives its first with no hub', async () => {
      await provider.stop()
      clock.dateAhead = 4 * DAY
      await (await start('provider', { invite: undefined })).provide('ping', () => 'pong')
      const caller = await start('caller')
      await caller.find('ping')
      await hub.stop()
      clock.dateAhead = 8 * DAY
      expect(await caller.call('ping')).to.equal('pong')
    })

    it('are renewed while an agent runs, and checked again on its open connections', async () => {
      const [caller, negligent] = [await start('caller'), await ForeignPeer.enrolled(network)]
      await Promise.all([caller.call('who'), negligent.channel(provider.id)])
      clock.dateAhead = 8 * DAY
      clock.step(MINUTE)
      await until(() => !provider.peers().some(({ name }) => name === 'foreign'))
      const newcomer = await start('newcomer')
      await newcomer.provide('ping', () => 'pong')
      await until(async () => Promise.all([newcomer.call('who'), caller.call('ping')]).then(() => true, () => false))
    })

    it('admit nobody once lapsed, but can be renewed then, unless revoked', async () => {
      const peer = await ForeignPeer.enrolled(network)
      clock.dateAhead = 30 * DAY
      expect((await peer.greet(provider.id)).error?.details).to.deep.equal({ reason: 'expired' })
      await peer.enrol({ renew: peer.credential })
      expect(await peer.greet(provider.id)).to.have.property('reply')
      await hub.revoke('foreign')
      await until(() => peer.libp2p.getConnections().length === 0)
      expect((await peer.enrol({ renew: peer.credential })).error?.details).to.deep.equal({ reason: 'revoked' })
    })

    it('keep a lapsed agent from starting only while no hub can renew it', async () => {
      await provider.stop()
      await hub.stop()
      clock.dateAhead = 200 * DAY
      await failure(start('provider', { invite: undefined }), 'UNREACHABLE', 'hub')
      await network.startHub({}, { clock })
      expect(await start('provider', { invite: undefined })).to.include({ id: provider.id })
    })
  })
})
