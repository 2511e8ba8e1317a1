import { appendFileSync, mkdirSync, readFileSync, readdirSync, rmdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { KiB } from '../../protocols/limits.ts'
import { askHub } from '../fixtures/admin-client.ts'
import { ForeignPeer } from '../fixtures/foreign-peer.ts'
import { nextEvent } from '../fixtures/next-event.ts'
import { failure, range, until } from '../fixtures/outcomes.ts'
import { TestShell } from '../fixtures/shell.ts'
import type { AuditEntry, AuditQuery, AuditReport, Hub } from '../../bootstrap/index.ts'
import type { Agent, AgentOptions } from '../../node/index.ts'

describe('the audit log', () => {
  let shell: TestShell
  let hub: Hub
  let dataDir: string

  const entries = async (query: AuditQuery, at = hub): Promise<AuditEntry[]> => (await at.audit(query)).entries
  const count = async (query: AuditQuery): Promise<number> => (await entries({ kind: 'call', ...query })).reduce((sum, { count = 0 }) => sum + count, 0)
  const logs = (folder: string): string[] => readdirSync(folder).filter(name => name.startsWith('audit')).map(name => join(folder, name))

  async function orders (options: Partial<AgentOptions> = {}): Promise<Agent> {
    const agent = await shell.agent('orders', { dataDir, ...options })
    await agent.provide('order.get', () => 'a private result')
    await agent.provide('order.fail', input => { throw new Error(JSON.stringify(input)) })
    return agent
  }

  beforeEach(async () => {
    shell = new TestShell()
    dataDir = join(shell.home, 'orders')
    hub = await shell.startHub({ http: { port: 0 } })
  })
  afterEach(async () => shell.stop())

  it('counts every call by caller, capability and outcome, in a few lines that hold no payload', async () => {
    const provider = await orders()
    const [support, sales] = await Promise.all([shell.agent('support'), shell.agent('sales')])
    await Promise.all(range(200).map(async () => support.call('order.get', 'a private input', { metadata: { note: 'private' } })))
    await failure(sales.call('order.fail', 'a private input'), 'HANDLER_FAILED')

    expect(await count({ caller: 'supp*', capability: 'order.*', outcome: 'ok' })).to.equal(200)
    expect((await entries({ outcome: 'failed' })).map(({ caller, outcome, source }) => [caller?.id, outcome, source.id])).to.deep.equal([[sales.id, 'HANDLER_FAILED', provider.id]])
    expect((await entries({ kind: 'call' })).length).to.be.below(50)
    for (const query of [{ caller: 'orders' }, { tenant: 'other' }, { until: '2020-01-01' }, { since: Date.now() + 60_000 }]) { expect(await count(query)).to.equal(0) }
    expect(logs(dataDir).map(path => readFileSync(path, 'utf8')).join()).to.include('"v":1').and.not.include('private')
  })

  it('loses nothing on an orderly stop, and reads on past a line that a crash cut short', async () => {
    const support = await shell.agent('support')
    for (const round of [1, 2]) {
      const provider = await orders()
      await support.call('order.get')
      await provider.stop()
      expect(readFileSync(join(dataDir, 'audit.jsonl'), 'utf8').match(/"count":1/g)).to.have.length(round)
      appendFileSync(join(dataDir, 'audit.jsonl'), '{"v":1,"at":"20')
    }
    await orders()
    expect(await count({})).to.equal(2)
  })

  it('names the rule, and counts each denial once, whether the caller or the provider stopped it', async () => {
    await orders()
    const support = await shell.agent('support')
    const peer = await ForeignPeer.enrolled(shell)
    await hub.applyPolicy({ policies: [{ tenant: 'default', rules: [{ name: 'lookups', action: 'allow', caller: '*', capabilities: ['order.get'], provide: ['order.*'] }] }] })
    await support.call('order.get')
    for (let tries = 0; tries < 3; tries++) { await failure(support.call('order.fail'), 'DENIED') }
    await failure(support.publish('news', 1), 'DENIED')
    await failure(support.provide('refund', () => {}), 'DENIED')
    const channel = await peer.channel(hub.agents().find(({ name }) => name === 'orders')?.id ?? '')
    channel.send([2, 1, 'order.fail', 0, '', 0])
    await until(() => channel.frames.length > 0)

    expect((await entries({ kind: 'call', outcome: 'ok' }))[0].rule).to.include('lookups')
    expect([await count({ caller: 'support', capability: 'order.fail' }), await count({ caller: 'foreign', outcome: 'DENIED' })]).to.deep.equal([3, 1])
    expect((await entries({ outcome: 'denied' })).flatMap(({ action, capability }) => action === undefined ? [] : `${action} ${capability}`)).to.deep.equal(['publish news', 'provide refund'])
    expect((await entries({ kind: 'policy' })).map(({ by }) => by)).to.deep.equal(['program'])
  })

  it('still shows the calls to an agent that has stopped, once each, even if it had no folder', async () => {
    const support = await shell.agent('support')
    for (const folder of [dataDir, dataDir, false] as const) {
      const provider = await orders({ dataDir: folder })
      await support.call('order.get', null, { to: provider.id })
      await provider.stop()
    }
    expect([await count({}), await count({ agent: 'orders' })]).to.deep.equal([3, 3])
    await orders()
    expect(await count({})).to.equal(3)
    await failure(hub.audit({ agent: 'odrers' }), 'NO_PROVIDER')
  })

  it('lets no member push out what another left', async () => {
    await hub.stop()
    hub = await shell.startHub({ dataDir: join(shell.home, 'small'), audit: { maxBytes: 64 * KiB } })
    const provider = await orders()
    await (await shell.agent('support')).call('order.get')
    await provider.stop()
    const rogue = await ForeignPeer.enrolled(shell)
    const line = { v: 1, at: new Date().toISOString(), kind: 'call', outcome: 'ok', capability: 'x'.repeat(1000), rule: 'x'.repeat(1000) }
    for (let round = 0; round < 4; round++) { await rogue.request(hub.id, '$audit.leave', range(12).map(() => line)) }
    expect([await count({ agent: 'orders' }), hub.status().refusals['audit lines left']]).to.deep.equal([1, 4])
  })

  it('says who made each change, at whichever hub is asked, and keeps secrets out', async () => {
    const second = await shell.startHub({ dataDir: join(shell.home, 'second'), invite: await hub.invite({ hub: true }) })
    const { token } = hub.tokens.create({ name: 'ada', scopes: ['admin'] })
    const { body: { invite } } = await askHub<{ invite: string }>(hub, token, 'POST /invites', { name: 'billing', uses: 1 })
    await shell.agent('billing', { invite })
    await failure(shell.agent('billing', { invite }), 'DENIED')
    await askHub(hub, token, 'POST /routing', { aliases: { a: 'b' } })
    await askHub(hub, token, 'POST /revocations', { member: 'billing' })
    await askHub(hub, token, `DELETE /tokens/${token}`)
    await askHub(hub, token, 'DELETE /tokens/ada')
    await until(() => second.status().revoked === 1)

    const byAda = (await entries({ caller: 'ada' }, second)).filter(({ kind }) => kind !== 'request')
    expect(byAda.map(({ kind, action, source }) => `${kind} ${action} ${source.id === hub.id}`)).to.deep.equal(['invite made true', 'document applied true', 'revocation revoked true', 'token revoked true'])
    expect((await entries({ caller: 'billing', kind: 'enrolment' })).map(({ outcome, by }) => [outcome, by])).to.deep.equal(['ok', 'DENIED'].map(outcome => [outcome, `invite/${byAda[0].details?.id}`]))
    expect((await entries({ kind: 'revocation' })).map(({ by }) => by)).to.have.members(['token/ada', `hub/${hub.id}`])
    expect(JSON.stringify(await hub.audit())).to.not.include(token).and.not.include('reach1_')
  })

  it('tells of wrong tokens, in few lines and without them', async () => {
    await Promise.all(range(20).map(async () => askHub(hub, 'guess', 'GET /status')))
    const lines = await entries({ kind: 'request', caller: 'stranger' })
    expect(lines[0]).to.include({ action: 'GET /api/v1/status', outcome: 'DENIED' })
    expect([lines.length < 5, JSON.stringify(lines).includes('guess')]).to.deep.equal([true, false])
  })

  it('stays within its bound, where no flood of refusals pushes out a change', async () => {
    const folder = join(shell.home, 'small')
    const small = await shell.startHub({ dataDir: folder, audit: { maxBytes: 64 * KiB } })
    small.tokens.create({ name: 'early' })
    await small.stop()
    const again = await shell.startHub({ dataDir: folder, http: { port: 0 }, audit: { maxBytes: 64 * KiB } })
    const reader = again.tokens.create({ name: 'reader' }).token
    for (const index of range(200)) { await askHub(again, reader, `POST /${index}/${'x'.repeat(2000)}`) }

    expect(logs(folder).filter(path => path.includes('failed')).reduce((sum, path) => sum + statSync(path).size, 0)).to.be.within(32 * KiB, 64 * KiB)
    expect((await entries({ kind: 'token' }, again))[0].details).to.include({ name: 'early' })
    const { entries: last, more } = await again.audit({ outcome: 'denied', limit: 60 })
    expect([more, last.map(({ action }) => Number(action?.split('/')[3]))]).to.deep.equal([true, range(60).map(index => 140 + index)])
  })

  it('lets calls go on when it cannot be written, and says so', async () => {
    const provider = await orders()
    const support = await shell.agent('support')
    mkdirSync(join(dataDir, 'audit.jsonl'))
    const warned = nextEvent(provider, 'warning')
    await support.call('order.get')
    expect((await warned).message).to.include('the audit log is losing lines')

    rmdirSync(join(dataDir, 'audit.jsonl'))
    await support.call('order.get')
    expect(await count({})).to.equal(1)
  })

  it('is kept in memory with no data folder, and not at all when it is off', async () => {
    const [inMemory, off] = await Promise.all([orders({ dataDir: false }), orders({ audit: false })])
    const support = await shell.agent('support')
    for (const { id } of [inMemory, off]) { await support.call('order.get', null, { to: id }) }

    expect([await count({ agent: inMemory.id }), await count({ agent: off.id }), logs(dataDir)]).to.deep.equal([1, 0, []])
  })

  it('is shown to no mere member, and takes from an agent no line that passes for a hub\'s', async () => {
    const provider = await orders()
    appendFileSync(join(dataDir, 'audit.jsonl'), `${JSON.stringify({ v: 1, at: new Date().toISOString(), kind: 'token', outcome: 'ok', by: 'token/framed' })}\n`)
    expect(await entries({ caller: 'framed' })).to.deep.equal([])

    const peer = await ForeignPeer.enrolled(shell)
    for (const id of [provider.id, hub.id]) {
      const channel = await peer.channel(id, [], 'control')
      channel.send([2, 1, '$audit.search', 0, '', 0], { limit: 1 })
      await until(() => channel.frames.length > 0)
      expect(JSON.stringify(channel.frames)).to.include('only a hub')
    }
  })

  it('is searched from the command line', async () => {
    await orders()
    await (await shell.agent('support')).call('order.get')

    expect(await shell.output(['audit', '--capability', 'order.get', '--since', '1h'])).to.match(/^\S+\tcall\tdefault\/support\torder\.get\tok\torders\t.*\n$/)
    expect((await shell.json<AuditReport>(['audit', '--kind', 'enrolment', '--limit', '1']))).to.nested.include({ more: true, 'entries[0].member.name': 'support' })
    await failure(hub.audit({ outcome: 'denyed' }), 'INVALID_CONFIG', 'must be ok, failed, or')
  })
})
