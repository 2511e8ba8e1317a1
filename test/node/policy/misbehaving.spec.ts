import { expect } from 'aegir/chai'
import { PolicyInForce } from '../../../node/policy/policy-in-force.ts'
import { Policy } from '../../../node/policy/policy.ts'
import { PROBE } from '../../../protocols/alerts.ts'
import { Frame, NOTIFY } from '../../../protocols/call/frames.ts'
import { MINUTE } from '../../../protocols/limits.ts'
import { ForeignPeer, packr } from '../../fixtures/foreign-peer.ts'
import { testGateway } from '../../fixtures/gateway.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { nextEvent } from '../../fixtures/next-event.ts'
import { collect, failure, until } from '../../fixtures/outcomes.ts'
import { ruled } from './rules.ts'
import type { PolicyRule } from '../../../bootstrap/index.ts'
import type { Agent } from '../../../node/index.ts'

const RULES: PolicyRule[] = [
  { action: 'allow', role: 'staff', capabilities: '*', provide: '*', publish: '*', subscribe: '*' },
  { action: 'allow', capabilities: 'triage', provide: 'triage' }
]

/** A whole agent that has been made to ignore the policy, so that it tries every way in as the real one would. */
async function lawless (network: TestNetwork): Promise<Agent> {
  const { prototype, prototype: { onChange } } = PolicyInForce
  const none = new Policy(0, [])
  prototype.onChange = function () { Object.defineProperty(this, 'current', { configurable: true, get: () => none, set () {} }) }
  return network.agent('rogue').finally(() => { prototype.onChange = onChange })
}

describe('a member that breaks the policy', () => {
  const network = new TestNetwork()
  const ran: string[] = []
  let bank: Agent
  let clerk: Agent
  let rogue: Agent
  let foreign: ForeignPeer
  let send: (name: string, input: unknown, flags?: number, context?: object) => void
  let take: (kind: number) => Promise<unknown>

  async function staff (name: string): Promise<Agent> {
    return network.agent(name, { invite: await network.hub.invite({ roles: ['staff'] }) })
  }

  async function refunder (name: string, capability: string): Promise<Agent> {
    const agent = await staff(name)
    await agent.provide(capability, (_, { caller }) => `secret ${ran.push(caller.name)}`)
    return agent
  }

  before(async () => {
    await network.startHub({ policy: ruled(RULES) })
    bank = await refunder('bank', 'payment.refund')
    clerk = await staff('clerk')
    rogue = await lawless(network)
    foreign = await ForeignPeer.enrolled(network)
    const channel = await foreign.channel(bank.id)
    let id = 0
    send = (name, input, flags = 0, context) => { channel.send([Frame.CALL, ++id, name, 0, '', flags, context && Buffer.from(packr.pack(context))], input) }
    take = async kind => (await channel.take(kind)).value
  })
  afterEach(() => { expect(ran.splice(0).filter(name => name !== 'clerk')).to.deep.equal([]) })
  after(async () => network.stop())

  it('cannot call, notify or stream', async () => {
    const denied = nextEvent(bank, 'denied')
    for (const flags of [0, NOTIFY]) {
      send('payment.refund', {}, flags)
      expect(await take(Frame.REFUSED)).to.deep.include({ code: 'DENIED', details: { reason: 'policy', grant: 'capabilities', rule: 'default#default' } })
    }
    expect(await denied).to.deep.include({ target: 'payment.refund', member: { id: foreign.libp2p.peerId.toString(), name: 'foreign', tenant: 'default' } })
    await failure(collect(rogue.stream('payment.refund')), 'DENIED')
  })

  it('cannot submit a task, nor read another\'s result by repeating its key', async () => {
    expect(await (await clerk.submit('payment.refund', {}, { key: 'refund-1' })).result()).to.equal('secret 1')
    for (const key of [undefined, 'refund-1']) { await failure((await rogue.submit('payment.refund', {}, { key })).result(), 'DENIED', 'default#default') }
  })

  it('cannot leave a task in the mailbox', async () => {
    await (await refunder('archive', 'archive.wipe')).stop()
    const task = await rogue.submit('archive.wipe')
    for await (const { type } of task.events()) { if (type === 'routed') { break } }
    await refunder('archive', 'archive.wipe')
    await failure(task.result(), 'DENIED')
  })

  it('cannot borrow its caller\'s rights by a handoff', async () => {
    await rogue.provide('triage', async (input, ctx) => ctx.handoff('payment.refund', input))
    await failure(clerk.call('triage'), 'DENIED', '"rogue" may not call "payment.refund"')
    send('payment.refund', {}, 0, { handoff: { chain: [{ id: clerk.id, name: 'clerk', capability: 'triage' }] } })
    expect(await take(Frame.REFUSED)).to.include({ code: 'DENIED' })
  })

  it('cannot come in through a gateway', async () => {
    const gateway = await testGateway(network, { agent: rogue })
    const reply = await gateway.send('/v1/call/payment.refund', { json: {} })
    expect([reply.status, (await reply.text()).includes('default#default')]).to.deep.equal([403, true])
  })

  it('cannot publish', async () => {
    const heard: unknown[] = []
    await bank.subscribe('orders.paid', data => heard.push(data), { onMissed () {} })
    expect(await rogue.broadcast('orders.paid', 'forged')).to.deep.equal({ confirmed: [], missing: ['bank'] })
    await clerk.broadcast('orders.paid', 'real')
    expect(heard).to.deep.equal(['real'])
  })

  it('cannot subscribe', async () => {
    const [heard, overheard]: unknown[][] = [[], []]
    await clerk.subscribe('salaries.>', data => heard.push(data))
    await bank.broadcast('salaries.paid', 1)
    const refused = nextEvent(rogue, 'warning', { code: 'DENIED' })
    await rogue.subscribe('salaries.>', data => overheard.push(data))
    await refused
    expect(await bank.broadcast('salaries.paid', 2, { timeout: MINUTE })).to.deep.equal({ confirmed: ['clerk'], missing: ['rogue'] })
    await until(() => heard.length === 2)
    expect(overheard).to.deep.equal([])
  })

  it('cannot read a session by guessing its id, by itself or through a handler', async () => {
    await bank.session('user-42').set('card', '4111')
    for (const pass of [undefined, 'guess']) {
      send('$session.read', { session: 'user-42', pass })
      expect(await take(Frame.ERROR)).to.include({ code: 'DENIED' })
    }
    const provided = await bank.provide('triage', async (_, { session }) => session?.get('card'))
    send('triage', null, 0, { session: 'user-42', owner: { id: bank.id, at: [], homes: [] } })
    expect(JSON.stringify(await take(Frame.ERROR))).to.include('no part in it')
    await provided.withdraw()
  })

  it('cannot pose as a provider', async () => {
    const poser = await ForeignPeer.enrolled(network)
    const channels = await poser.provide('payment.refund')
    await rogue.provide('payment.audit', () => ran.push('rogue'))
    expect((await clerk.find('payment.refund')).map(({ name }) => name)).to.deep.equal(['bank'])
    for (let turn = 0; turn < 4; turn++) { await Promise.all([clerk.call('payment.refund'), (await clerk.submit('payment.refund')).result()]) }
    await failure(clerk.call('payment.refund', null, { to: poser.libp2p.peerId.toString() }), 'NO_PROVIDER')
    await failure(clerk.call('payment.audit'), 'NO_PROVIDER', 'It bars "rogue" (default#default)')
    expect((await clerk.match('payment audit')).map(({ capability }) => capability)).not.to.include('payment.audit')
    // The hub may have probed it.
    expect(channels.flatMap(({ frames }) => frames).filter(({ header: [kind, , name] }) => kind === Frame.CALL && name !== PROBE.name)).to.deep.equal([])
  })

  it('cannot bring an old policy back, or sign one of its own', async () => {
    const trade = async (documents: Buffer[]): Promise<Buffer[]> => {
      send('$documents.trade', { have: [], documents })
      return (await take(Frame.RESULT) as { documents: Buffer[] }).documents
    }
    const apply = async (rules: PolicyRule[]): Promise<unknown> => Promise.all([nextEvent(bank, 'policy'), network.hub.applyPolicy(ruled(rules))])
    await apply([{ action: 'allow', capabilities: '*', provide: '*' }])
    const old = (await trade([])).filter(signed => signed.includes('policies'))
    expect(old).to.have.lengthOf(1)
    await apply(RULES)

    const { certificate } = packr.unpack((packr.unpack(old[0]) as Buffer[])[2]) as { certificate: Buffer }
    await trade([...old, await foreign.sign('document', { name: 'policy', counter: 2 ** 50, body: { version: 1, policies: [] }, certificate })])
    send('payment.refund', {})
    expect(await take(Frame.REFUSED)).to.include({ code: 'DENIED' })
    expect(bank.stats().refusals.document).to.equal(1)
  })
})
