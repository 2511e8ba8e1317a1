import { cpSync, readFileSync, readdirSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { backUpHub, restoreHub } from '../../bootstrap/index.ts'
import { diskStorage } from '../../node/platform/disk-storage.ts'
import { DAY } from '../../protocols/limits.ts'
import { maskText } from '../../protocols/masking.ts'
import { ForeignPeer } from '../fixtures/foreign-peer.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { nextEvent } from '../fixtures/next-event.ts'
import { failure, until } from '../fixtures/outcomes.ts'
import { SteppedClock } from '../fixtures/stepped-clock.ts'
import type { Hub, HubOptions } from '../../bootstrap/index.ts'
import type { Agent } from '../../node/index.ts'

describe('a network\'s keys', () => {
  let network: TestNetwork
  let first: Hub

  const path = (name: string): string => join(network.home, name)
  const start = async (name: string, options: HubOptions = {}): Promise<Hub> => network.startHub({ dataDir: path(name), ...options })
  const remote = async (name: string, invite?: string): Promise<Agent> => network.agent(name, { invite }, { storage: diskStorage(join(network.home, 'hosts', name)) })
  const at = async (hub: Hub, name: string): Promise<Agent> => remote(name, await hub.invite({ uses: 1 }))
  const add = async (name: string, sponsor = first): Promise<Hub> => start(name, { invite: await sponsor.invite({ hub: true }) })
  const attempt = async (work: () => unknown): Promise<unknown> => work()

  beforeEach(async () => {
    network = new TestNetwork()
    first = await start('first')
  })
  afterEach(async () => network.stop())

  it('let the root key leave a hub without a trace, and the hub go on', async () => {
    await at(first, 'early')
    const text = first.rootKey.export()
    const seed = Buffer.from(text.slice(text.indexOf('_') + 1), 'base64url')
    const holdsIt = (): boolean => readdirSync(path('first')).some(name => name !== 'lock' && readFileSync(join(path('first'), name)).includes(seed))
    expect(holdsIt()).to.equal(true)
    first.rootKey.remove(`\uFEFF"${text}"\r\n`)
    expect(holdsIt()).to.equal(false)
    expect(maskText(text)).not.to.include(text.slice(-20))

    await first.stop()
    first = await start('first')
    expect(first.status()).to.include({ holdsRootKey: false, members: 1 })
    await at(first, 'late')
    await failure(first.invite({ hub: true }), 'DENIED', 'reach root import')
  })

  it('take no other key for the root key, and never repeat one', async () => {
    const [own, other] = [first.rootKey.export(), (await start('other')).rootKey.export()]
    const { rootKey } = first
    for (const text of [other, own.slice(0, -4), await first.invite()]) {
      for (const verb of ['remove', 'import'] as const) {
        expect((await failure(attempt(() => { rootKey[verb](text) }), 'INVALID_INPUT', 'root key')).message).not.to.include(text.slice(-20))
      }
    }
    expect(first.rootKey.export()).to.equal(own)
  })

  it('outlive the first hub: any other adds and retires hubs with the root key, and nobody enrols again', async () => {
    const rootKey = first.rootKey.export()
    const [provider, absent] = [await at(first, 'provider'), await at(first, 'absent')]
    await provider.provide('ping', () => 'pong')
    const second = await add('second')
    await absent.stop()
    await first.stop()

    await failure(second.revoke(first.id), 'DENIED', 'root key')
    expect(await second.retire(first.id, { rootKey })).to.deep.include({ shutOut: [], reinstated: [] })
    expect([second.status().holdsRootKey, await second.retire(first.id, { rootKey })]).to.deep.equal([false, undefined])
    second.rootKey.import(rootKey)
    const third = await add('third', second)
    await third.retire(second.id, { rootKey })
    await failure(second.invite(), 'UNAVAILABLE', 'was retired')
    await until(() => third.status().joined === 1)
    expect(await (await at(third, 'caller')).call('ping')).to.equal('pong')
    expect(third.status()).to.deep.include({ hubs: [], members: 3, revoked: 0 })
    await second.stop()
    await failure(start('second'), 'INVALID_CONFIG', 'was retired')
  })

  it('let no revoked hub back with a new key, through the invite that it holds', async () => {
    const invite = await first.invite({ hub: true })
    const second = await start('second', { invite })
    await second.stop()
    await failure(first.revoke('hub'), 'INVALID_INPUT', 'shows the members')
    expect(await first.revoke(second.id)).to.have.length(1)
    await failure(start('again', { invite }), 'DENIED', 'the invite was revoked')
  })

  it('are taken from those that took a hub\'s certificate and never showed it, by id or by their invite', async () => {
    const invite = await first.invite({ hub: true })
    const lurkers = [await ForeignPeer.start(network), await ForeignPeer.start(network)]
    for (const lurker of lurkers) { expect((await lurker.enrol({ invite, name: 'hub' })).error).to.equal(undefined) }
    await first.stop()
    first = await start('first')

    await first.revoke(lurkers[0].id)
    expect((await first.revokeInvite(invite, { members: true })).members.map(({ id }) => id)).to.deep.equal([lurkers[1].id])
    for (const lurker of lurkers) {
      const terms = { id: lurker.id, kind: 'hub', name: 'hub', named: true, tenant: 'default', roles: [], provide: false, invite: '', issued: Date.now(), expires: Date.now() + DAY }
      lurker.hub = first
      expect((await lurker.greet(first.id, await lurker.sign('credential', { ...terms, certificate: lurker.credential }))).error?.details.reason).to.equal('revoked')
    }
  })

  it('are changed under a running call, which goes on', async () => {
    const [provider, caller] = [await at(first, 'provider'), await at(first, 'caller')]
    const [started, answer] = [Promise.withResolvers<void>(), Promise.withResolvers<string>()]
    await provider.provide('slow', async () => {
      started.resolve()
      return answer.promise
    })
    const result = caller.call('slow')
    await started.promise
    const second = await add('second')
    await second.retire(first.id, { rootKey: first.rootKey.export() })
    await until(() => second.status().joined === 2)
    answer.resolve('done')
    expect(await result).to.equal('done')
  })

  it('are changed on the only hub\'s own port, for agents that nobody can dial', async () => {
    const [old] = first.addresses
    const hidden = await network.agent('hidden', { invite: await first.invite(), listen: [] }, { storage: diskStorage(path('hidden')) })
    await hidden.provide('ping', () => 'pong')
    const invite = await first.invite({ hub: true })
    const joining = await start('second', { invite })
    const [spare] = joining.addresses
    await joining.stop()
    const second = await start('second', { listen: spare, announce: [spare, old] })
    await until(() => second.status().hubs.some(({ connected }) => connected))
    await second.retire(first.id, { rootKey: first.rootKey.export() })
    await until(() => second.status().joined === 1)
    await Promise.all([first.stop(), second.stop()])

    const moved = await start('second', { listen: old })
    await until(() => moved.status().joined === 1)
    expect(await (await at(moved, 'caller')).call('ping')).to.equal('pong')
  })

  it('are taken from a stolen hub that goes on running, with the members that it holds', async () => {
    const second = await add('second')
    const early = await at(second, 'early')
    await until(() => first.agents().length === 1)
    const stolenSince = new Date()
    await until(() => Date.now() > stolenSince.getTime())
    const late = await at(second, 'late')
    await until(() => first.agents().length === 2)
    const third = await add('third')

    // A hub that was added after the theft has its sponsor's dates.
    const moved = nextEvent(early, 'document', { name: `retired:${second.id}` })
    expect((await third.retire(second.id, { stolenSince, rootKey: first.rootKey.export() }))?.shutOut.map(({ name }) => name)).to.deep.equal(['late'])
    await moved
    await until(() => first.status().joined + third.status().joined === 1)
    await late.stop()
    await second.stop()
    await failure(remote('late'), 'DENIED', 'needs a new invite')
    expect((await at(first, 'late')).id).to.equal(late.id)
  })

  it('void more when a retired hub turns out to have been stolen, and never less', async () => {
    const second = await add('second')
    const stolenSince = new Date()
    await until(() => Date.now() > stolenSince.getTime())
    await at(second, 'doubtful')
    await until(() => first.agents().length === 1)
    expect((await first.retire(second.id))?.shutOut).to.deep.equal([])
    expect((await first.retire(second.id, { stolenSince }))?.shutOut).to.have.length(1)
    expect(await first.retire(second.id, { stolenSince: new Date() })).to.equal(undefined)
    await failure(first.retire(second.id, { stolenSince: '2999-01-01' }), 'INVALID_INPUT', 'in the future')
    await failure(first.retire(second.id, { stolenSince: 'lately' }), 'INVALID_CONFIG', 'must be a date')
    await failure(first.retire('doubtful'), 'INVALID_INPUT', 'not the id of a hub')
  })

  describe('in a backup', () => {
    it('come back with the members and revocations of a hub that was running', async () => {
      const [provider, spent] = [await at(first, 'provider'), await first.invite({ uses: 1 })]
      await provider.provide('ping', () => 'pong')
      await (await remote('outcast', spent)).stop()
      await first.revoke('outcast')
      expect(await backUpHub(path('hub.backup'), { dataDir: path('first') })).to.include({ hub: first.id, network: first.network, holdsRootKey: true })
      expect(statSync(path('hub.backup')).mode & 0o077).to.equal(0)
      await (await at(first, 'since')).stop()
      await first.stop()

      await restoreHub(path('hub.backup'), { dataDir: path('restored') })
      const restored = await start('restored')
      expect([restored.id, restored.isNewNetwork]).to.deep.equal([first.id, false])
      await failure(remote('outcast'), 'DENIED', 'revoked')
      await failure(remote('another', spent), 'DENIED')
      for (const caller of [await remote('since'), await at(restored, 'newcomer')]) { expect(await caller.call('ping')).to.equal('pong') }
      await add('second', restored)
    })

    it('let no token or invite work again that was revoked since, and end none that is made afterwards', async () => {
      const [before, owner] = [await first.invite(), first.token]
      first.tokens.create({ name: 'ci' })
      await backUpHub(path('hub.backup'), { dataDir: path('first') })
      const since = await first.invite()
      for (const invite of [before, since]) { await first.revokeInvite(invite) }
      for (const name of ['ci', 'owner']) { first.tokens.revoke(name) }
      await first.stop()

      await restoreHub(path('hub.backup'), { dataDir: path('restored') })
      const restored = await start('restored')
      expect(restored.tokens.list().map(({ name }) => name)).to.deep.equal(['owner'])
      expect(restored.token).not.to.equal(owner)
      for (const invite of [before, since]) { await failure(remote('thief', invite), 'DENIED', 'restored from a backup') }
      const [fresh, token] = [await restored.invite(), restored.token]
      await restored.stop()
      expect((await start('restored')).token).to.equal(token)
      await remote('newcomer', fresh)
      await network.agent('beside')
    })

    it('let no invite that was revoked since work at a hub that is added later, or at one that it adds', async () => {
      await backUpHub(path('hub.backup'), { dataDir: path('first') })
      const since = await first.invite()
      await first.revokeInvite(since)
      await first.stop()

      await restoreHub(path('hub.backup'), { dataDir: path('restored') })
      const restored = await start('restored')
      const [rootKey, second] = [restored.rootKey.export(), await add('second', restored)]
      await restored.stop()
      second.rootKey.import(rootKey)
      for (const hub of [second, await add('third', second)]) {
        const thief = Object.assign(await ForeignPeer.start(network), { hub })
        expect((await thief.enrol({ invite: since, name: 'thief' })).error?.message).to.include('restored from a backup')
      }
    })

    it('renew no credential whose revocation every member would have forgotten', async () => {
      await (await at(first, 'away')).stop()
      await backUpHub(path('hub.backup'), { dataDir: path('first') })
      await first.stop()

      await restoreHub(path('hub.backup'), { dataDir: path('restored') })
      const clock = new SteppedClock(network.platform.clock, 9 * DAY)
      const restored = await network.startHub({ dataDir: path('restored') }, { clock })
      const back = async (invite?: string): Promise<Agent> => network.agent('away', { invite }, { clock, storage: diskStorage(join(network.home, 'hosts', 'away')) })
      await failure(back(), 'DENIED', 'restored from a backup')
      await back(await restored.invite())
    })

    it('keep their invites if another hub can tell of those that were revoked', async () => {
      const second = await add('second')
      const [open, leaked] = [await first.invite(), await first.invite()]
      await backUpHub(path('hub.backup'), { dataDir: path('first') })
      await first.stop()
      await second.revokeInvite(leaked)

      await restoreHub(path('hub.backup'), { dataDir: path('restored') })
      const restored = await start('restored')
      await until(() => restored.invites({ state: 'revoked' }).length > 0)
      await second.stop()
      await failure(remote('thief', leaked), 'DENIED', 'revoked')
      await remote('newcomer', open)
    })

    it('catch up from the members on who was revoked and who enrolled since a stopped hub\'s folder was copied', async () => {
      const [open, single] = [await first.invite(), await first.invite({ uses: 1 })]
      await at(first, 'witness')
      await (await remote('outcast', open)).stop()
      await first.stop()
      cpSync(path('first'), path('copy'), { recursive: true })
      first = await start('first')
      const since = await remote('since', single)
      await first.revoke('outcast')
      await first.stop()

      const restored = await start('copy')
      await until(() => restored.status().revoked === 1 && restored.status().joined === 2)
      await failure(remote('outcast'), 'DENIED', 'revoked')
      await failure(remote('disguised', open), 'DENIED', 'closed')
      await failure(remote('another', single), 'DENIED', 'spent')
      expect((await restored.revoke('since')).map(({ id }) => id)).to.deep.equal([since.id])
    })

    it('replace nothing, and come from no file that is damaged or not a hub\'s', async () => {
      const [file, dataDir] = [path('hub.backup'), path('new')]
      await backUpHub(file, { dataDir: path('first') })
      await failure(backUpHub(file, { dataDir: path('first') }), 'INVALID_CONFIG', 'exists already')
      await failure(backUpHub(path('other'), { dataDir }), 'INVALID_CONFIG', 'no hub keeps its state')
      await failure(restoreHub(file, { dataDir: path('first') }), 'INVALID_CONFIG', 'holds state already')
      await failure(restoreHub(path('missing'), { dataDir }), 'INVALID_CONFIG', 'no such file')
      await network.agent('agent', { dataDir: path('agent') })
      await failure(backUpHub(path('other'), { dataDir: path('agent') }), 'INVALID_CONFIG', 'does not hold a hub')
      writeFileSync(path('text'), 'not a backup')
      truncateSync(file, statSync(file).size - 4096)
      for (const bad of [path('text'), file]) { await failure(restoreHub(bad, { dataDir }), 'INVALID_CONFIG', 'cannot restore') }
      expect(readdirSync(network.home)).not.to.include('new')
    })
  })
})
