import { expect } from 'aegir/chai'
import { TestNetwork } from '../../fixtures/network.ts'
import { failure, range, until } from '../../fixtures/outcomes.ts'
import type { Agent, ReachError } from '../../../node/index.ts'

describe('sessions', () => {
  let network: TestNetwork
  let owner: Agent
  let desk: Agent

  beforeEach(async () => {
    network = new TestNetwork()
    await network.startHub()
    ;[owner, desk] = await Promise.all([network.agent('owner'), network.agent('desk', { allowedTenants: ['*'] })])
  })

  afterEach(async () => network.stop())

  it('shares state along a chain of calls, which the caller reads back by the id that it passed', async () => {
    const clerk = await network.agent('clerk')
    await clerk.provide('file', async (_, { session }) => session?.append('filed', { for: await session.get('name') }))
    await desk.provide('greet', async (name, { session, call }) => {
      await session?.set('name', name)
      return call('file')
    })

    expect(await owner.call('greet', 'Ann', { session: 'chat' })).to.equal(1)

    expect(await owner.session('chat').state()).to.deep.equal({ name: 'Ann' })
    expect((await owner.session('chat').events()).map(({ at, by, ...event }) => ({ by: by.name, ...event }))).to.deep.equal([
      { by: 'desk', index: 0, type: 'set', key: 'name', value: 'Ann' },
      { by: 'clerk', index: 1, type: 'filed', value: { for: 'Ann' } }
    ])
    expect(await clerk.session('chat').events({ from: 1 })).to.have.length(1)
  })

  it('gives a call that has no session none, and takes a session or its plain reference as well as an id', async () => {
    await desk.provide('which', (_, { session }) => session?.toJSON() ?? null)
    const [session, other] = [owner.session(), await network.agent('other')]
    await session.set('n', 1)

    expect(await owner.call('which')).to.equal(null)
    expect(await owner.call('which', null, { session })).to.deep.equal({ id: session.id, owner: owner.id })
    expect(await other.session(JSON.parse(JSON.stringify(session))).get('n')).to.equal(1)
    await other.session(session).set('n', 2)
    expect((await session.events())[1].by.name).to.equal('other')
    await failure(owner.call('which', null, { session: '' }), 'INVALID_CONFIG', 'session')
  })

  it('keeps keys and values as they were given', async () => {
    const session = owner.session('a\u0000b')
    const state = Object.fromEntries([['__proto__', 1n], ['a\u0000b', new Date(5)], ['a\u0000c', null], ['\ud800', 'lone']])
    for (const [key, value] of Object.entries(state)) { await session.set(key, value) }
    await session.set('gone', 1)
    await session.delete('gone')

    expect(Object.entries(await session.state())).to.have.deep.members(Object.entries(state))
    expect(await session.get('gone')).to.equal(undefined)
    expect(await owner.session('a').state()).to.deep.equal({})
    await failure(session.set('f', { run () {} }), 'INVALID_INPUT', 'value.run')
    await failure(session.append('set'), 'INVALID_INPUT', 'Choose another')
    await failure(session.get(7 as unknown as string), 'INVALID_INPUT', 'a key must be text')
  })

  it('is closed to other tenants, whether they serve it, ask its owner, or name it in a call', async () => {
    const outsider = await network.agent('outsider', { invite: await network.hub.invite({ tenant: 'other' }), allowedTenants: ['*'] })
    const secret = desk.session('secret')
    await secret.set('pin', 1234)
    for (const agent of [desk, outsider]) { await agent.provide('peek', async (_, { session }) => session?.get('pin').catch((err: ReachError) => err.code)) }

    expect(await desk.call('peek', null, { tenant: 'other', session: secret })).to.equal('DENIED')
    expect(await outsider.call('peek', null, { tenant: 'default', session: secret.toJSON() })).to.equal('DENIED')
    await failure(outsider.session(secret.toJSON()).get('pin'), 'DENIED')
    await failure(outsider.session(secret.toJSON()).set('pin', 0), 'DENIED')
    expect(await secret.get('pin')).to.equal(1234)
  })

  it('refuses what would pass its size, and keeps what it has', async () => {
    const session = owner.session()
    await failure(session.set('big', new Uint8Array(2 ** 20 + 1)), 'TOO_LARGE')
    await Promise.all(range(16).map(async index => session.append('page', new Uint8Array(1_000_000).fill(index))))

    await failure(session.append('page', new Uint8Array(1_000_000)), 'TOO_LARGE', 'the session is full')

    expect(await desk.session(session).events()).to.have.length(16)
    expect(owner.stats().refusals).to.include({ 'session size': 1 })
  })

  it('keeps the provider that any of its agents chose, though others have joined since', async () => {
    const first = await network.agent('first')
    await first.provide('work', () => 'first')
    await desk.provide('relay', async (_, { call }) => call('work'))
    const ids = range(12).map(index => `s${index}`)
    for (const session of ids) { await owner.call('relay', null, { session }) }
    await until(() => desk.stats().calls === 0)

    await (await network.agent('newcomer')).provide('work', { weight: 1000 }, () => 'newcomer')

    expect(await Promise.all(ids.map(async session => owner.call('work', null, { session })))).to.deep.equal(ids.map(() => 'first'))
  })
})
