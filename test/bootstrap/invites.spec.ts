import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { DAY } from '../../protocols/limits.ts'
import { ForeignPeer } from '../fixtures/foreign-peer.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { failure, range } from '../fixtures/outcomes.ts'
import { SteppedClock } from '../fixtures/stepped-clock.ts'
import type { Hub } from '../../bootstrap/index.ts'

describe('invites', () => {
  let network: TestNetwork
  let clock: SteppedClock
  let hub: Hub

  beforeEach(async () => {
    network = new TestNetwork()
    clock = new SteppedClock(network.platform.clock)
    hub = await network.startHub({}, { clock })
  })
  afterEach(async () => network.stop())

  it('takes an invite as it is pasted: quoted, wrapped and padded', async () => {
    const invite = await hub.invite()
    const pasted = [`"${invite}"\n`, `\ufeff“${invite}”`, ` '${invite.replace(/.{70}/g, '$&\r\n  ')}' `]
    await Promise.all(pasted.map(async invite => network.agent('pasted', { invite })))
    await network.agent('pasted', { invite: undefined }, { env: { REACH_INVITE: `${await hub.invite({ tenant: 'env' })}\n` } })
    expect(hub.agents().map(({ tenant }) => tenant)).to.deep.equal(['default', 'default', 'default', 'env'])
  })

  it('says that an invite is mistyped, wherever the slip is, and never repeats it', async () => {
    const invite = await hub.invite()
    const slips = range(invite.length).map(at => `${invite.slice(0, at)}${invite[at] === 'x' ? 'y' : 'x'}${invite.slice(at + 1)}`)
    for (const typed of [...slips, invite.slice(0, -1), `${invite}A`, `${invite}.`, invite.toLowerCase(), '']) {
      const { message } = await failure(network.agent('typist', { invite: typed }), 'INVALID_CONFIG', 'reach invite')
      expect(message).not.to.include(invite.slice(40, 60))
    }
    await failure(network.agent('hasty', { invite: hub.invite() as never }), 'INVALID_CONFIG', 'await')
  })

  it('expires after 7 days or its ttl, unless that is "never"', async () => {
    const [week, month, never] = [await hub.invite(), await hub.invite({ ttl: 30 * DAY }), await hub.invite({ ttl: 'never' })]
    clock.dateAhead = 7 * DAY
    await failure(network.agent('late', { invite: week }), 'DENIED', 'expired at', 'reach invite')
    await network.agent('timely', { invite: month })
    clock.dateAhead = 3650 * DAY
    await failure(network.agent('late', { invite: month }), 'DENIED', 'expired at')
    await network.agent('timely', { invite: never })
  })

  it('admits as many keys as it has uses, even when they come at once', async () => {
    const invite = await hub.invite({ uses: 2 })
    const outcomes = await Promise.allSettled(range(4).map(async () => network.agent('racer', { invite })))
    expect(outcomes.filter(({ status }) => status === 'fulfilled')).to.have.length(2)
    await failure(network.agent('racer', { invite }), 'DENIED', 'spent', '2 uses')
    expect(hub.status()).to.deep.include({ members: 2, refusals: { enrolment: 3 } })
  })

  it('spends nothing on a retry, a restart or a refusal', async () => {
    const invite = await hub.invite({ name: 'f*', uses: 3 })
    const retrier = await ForeignPeer.enrolled(network, invite)
    expect(await retrier.enrol({ invite, name: 'foreign' })).to.have.property('reply')
    await (await network.agent('first', { invite })).stop()
    await network.agent('first', { invite })
    await failure(network.agent('other', { invite }), 'DENIED')
    await network.agent('final', { invite })
    await failure(network.agent('fourth', { invite }), 'DENIED', 'spent')
  })

  it('admits only the names that its pattern matches', async () => {
    const invite = await hub.invite({ name: 'crawl-*-eu' })
    await network.agent('crawl-北京-eu', { invite })
    for (const name of ['crawl-eu', 'crawl-1-us', 'Crawl-1-eu']) { await failure(network.agent(name, { invite }), 'DENIED', '"crawl-*-eu"', `"${name}"`) }
  })

  it('reserves a name that it names outright, within its tenant', async () => {
    const named = await hub.invite({ name: 'billing' })
    await failure(network.agent('billing'), 'DENIED', 'reserved')
    await failure(network.agent('billing', { invite: await hub.invite({ name: 'bill*' }) }), 'DENIED', 'reserved')
    await failure(network.agent('payroll', { invite: named }), 'DENIED', '"billing"')
    await network.agent('billing', { invite: named })
    await network.agent('billing', { invite: await hub.invite({ tenant: 'other' }) })
  })

  it('admits a caller only, whose card is not believed if it offers anything', async () => {
    const invite = await hub.invite({ provide: false })
    const [provider, caller] = [await network.agent('provider'), await network.agent('caller', { invite })]
    await provider.provide('ping', () => 'pong')
    expect(await caller.call('ping')).to.equal('pong')
    await failure(caller.provide('ping', () => 'mine'), 'DENIED', 'callers only')
    await (await ForeignPeer.enrolled(network, invite)).provide('ping')
    expect((await caller.find('ping')).map(({ name }) => name)).to.deep.equal(['provider'])
  })

  it('admits nobody to another network, even one on the same port', async () => {
    const [invite, listen] = [await hub.invite(), hub.addresses]
    await hub.stop()
    rmSync(join(network.home, 'hub'), { recursive: true })
    await network.startHub({ listen })
    await failure(network.agent('lost', { invite }), 'UNREACHABLE', 'is now another peer')
    expect((await (await ForeignPeer.start(network)).enrol({ invite, name: 'lost' })).error).to.deep.include({ code: 'DENIED', details: { reason: 'foreign' } })
  })

  it('refuses options that are misspelt or make no sense', async () => {
    await failure(hub.invite({ tennant: 'acme' } as never), 'INVALID_CONFIG', 'Did you mean "tenant"?')
    await failure(hub.invite({ uses: 0 }), 'INVALID_CONFIG', 'uses')
    await failure(hub.invite({ ttl: '7d' as never }), 'INVALID_CONFIG', 'ttl', 'milliseconds')
    await failure(hub.invite({ tenant: '../up' }), 'INVALID_CONFIG', 'tenant')
  })
})
