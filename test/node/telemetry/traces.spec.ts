import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'aegir/chai'
import { ReachError } from '../../../node/index.ts'
import { Frame } from '../../../protocols/call/frames.ts'
import { BarePeer } from '../../../sim/bare-peer.ts'
import { createSim } from '../../../sim/index.ts'
import { inTurn } from '../../fixtures/fleet.ts'
import { collect, failure, range } from '../../fixtures/outcomes.ts'
import type { Hub, Trace } from '../../../bootstrap/index.ts'
import type { Agent, TraceOptions } from '../../../node/index.ts'
import type { Sim } from '../../../sim/index.ts'

const [TRACE, PARENT] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7']

const outline = ({ spans }: Trace): string[] => spans.map(({ depth, kind, name, agent }) => `${' '.repeat(depth)}${kind} ${name} @${agent.name}`)

describe('a trace', () => {
  let sim: Sim, hub: Hub, front: Agent, middle: Agent, back: Agent

  async function traceOf (work: (options: TraceOptions) => Promise<unknown>): Promise<Trace> {
    let id = ''
    await work({ onTrace: traceId => { id = traceId } })
    await sim.advance(500)
    return hub.trace(id)
  }

  before(async () => {
    sim = createSim()
    hub = await sim.hub()
    ;[front, middle, back] = [await sim.agent({ name: 'front' }), await sim.agent({ name: 'middle' }), await sim.agent({ name: 'back' })]
    await back.provide('echo', input => input)
    await back.provide('inner', { description: 'Looks up the weather forecast' }, async () => sleep(40, 'done'))
    await middle.provide('outer', async (_, ctx) => ctx.call('inner'))
    await middle.provide('desk', (_, ctx) => ctx.handoff('inner'))
  })
  after(async () => sim.stop())

  it('shows each hop inside its parent, however the clocks disagree', async () => {
    sim.skew(middle, -3_600_000)
    sim.skew(back, 90_000)
    sim.link(hub, back, { latency: 150 })
    const trace = await traceOf(async options => front.call('outer', null, options))
    sim.link(hub, back, { latency: 1 })
    for (const agent of [middle, back]) { sim.skew(agent, 0) }

    expect(outline(trace)).to.deep.equal(['call outer @front', ' run outer @middle', '  call inner @middle', '   run inner @back'])
    expect(trace.spans.map(({ peer, path }) => `${peer?.name} ${path}`)).to.deep.equal(['middle direct', 'front direct', 'back direct', 'middle direct'])
    expect(trace.spans[3].ms).to.be.closeTo(40, 2)
    for (const [index, { offset, ms }] of trace.spans.slice(1).entries()) {
      expect(offset).to.be.at.least(trace.spans[index].offset - 0.01)
      expect(offset + ms).to.be.at.most(trace.spans[index].offset + trace.spans[index].ms + 0.01)
    }
  })

  it('follows handoffs, fan-outs, intents, tasks, workflows and topics', async () => {
    const workflow = await front.workflow({ name: 'errands', steps: { look: { capability: 'inner' } } })
    await middle.subscribe('news', async (_, { traceparent }) => middle.call('echo', 1, { traceparent }))
    const inner = (depth: number, from = 'front'): string[] => [`${' '.repeat(depth)}call inner @${from}`, `${' '.repeat(depth)} run inner @back`]

    expect(outline(await traceOf(async options => front.call('desk', null, options)))).to.deep.equal(['call desk @front', ' run desk @middle', ...inner(2, 'middle')])
    expect(outline(await traceOf(async options => collect(front.fanout('inner', null, options))))).to.deep.equal(['fanout inner @front', ...inner(1)])
    expect(outline(await traceOf(async options => front.ask('inner', null, options)))).to.deep.equal(['ask inner @front', ...inner(1)])
    expect(outline(await traceOf(async options => (await front.submit('outer', null, options)).result()))).to.deep.equal(['submit outer @front', ' attempt outer @middle', ...inner(2, 'middle')])
    expect(outline(await traceOf(async options => front.submit('inner', null, { ...options, callback: 'echo' })))).to.deep.equal(['submit inner @front', ' attempt inner @back', ' attempt echo @back'])
    expect(outline(await hub.trace(String((await failure(front.ask('xyzzy'), 'NO_PROVIDER')).details.traceId)))).to.deep.equal(['ask an intent @front'])
    expect(outline(await traceOf(async options => (await workflow.run(null, options)).result())))
      .to.deep.equal(['workflow errands @front', ' step look @front', '  submit inner @front', '   attempt inner @back'])
    expect(outline(await traceOf(async options => front.publish('news', 1, options)))).to.deep.equal(['publish news @front', ' message news @middle', '  call echo @middle', '   run echo @back'])
  })

  it('starts at a message that is published outside any, and thins those of a busy topic alone', async () => {
    const ids: Array<string | undefined> = []
    await middle.subscribe('ticks', (_, { traceId }) => { ids.push(traceId) })
    await front.broadcast('ticks')
    expect(outline(await hub.trace(String(ids.pop())))).to.deep.equal(['publish ticks @front', ' message ticks @middle'])

    await sim.advance(2000)
    await Promise.all(range(2000).map(async () => front.publish('ticks')))
    await back.provide('sampled', (_, { traceparent }) => traceparent.endsWith('-01'))
    expect(await front.call('sampled')).to.equal(true)
    await sim.advance(2000)
    expect([ids.length, ids.filter(id => id !== undefined).length]).to.deep.equal([2000, 100])
  })

  it('carries a tracestate through every verb, without what is malformed or does not fit', async () => {
    const traceparent = `00-${'ab'.repeat(16)}-${PARENT}-01`
    const options = { traceparent, tracestate: 'rojo=00f067aa0ba902b7,congo=t61rcWkgMzE' }
    const seen: unknown[] = []
    await back.provide('state', (_, { tracestate }) => { seen.push(tracestate) })
    await middle.subscribe('states', (_, { tracestate }) => { seen.push(tracestate) })
    await middle.provide('every', async (_, ctx) => {
      await ctx.call('state', null, { metadata: { also: 1 } })
      await ctx.ask('state')
      await collect(ctx.fanout('state'))
      await ctx.submit('state', null, { callback: 'state' })
      await ctx.broadcast('states')
      return ctx.handoff('state')
    })
    await front.call('every', null, options)
    await (await (await front.workflow({ steps: { one: { capability: 'state' } } })).run(null, options)).result()
    await sim.advance(500)
    expect(seen.splice(0)).to.deep.equal(range(8).map(() => options.tracestate))

    const long = `b=${'x'.repeat(256)}`
    await front.call('state', null, { traceparent, tracestate: ` a=1 ,, bad,c=line\r\nbreak,${long},c${long}` })
    await front.call('state', null, { tracestate: 'alone=1' })
    expect(seen).to.deep.equal([`a=1,${long}`, undefined])
  })

  it('joins the traceparent that it is given, and starts afresh from a malformed one', async () => {
    await back.provide('context', (_, { traceparent }) => traceparent)
    const seen = await front.call('context', null, { traceparent: `00-${TRACE}-${PARENT}-01` })
    const { spans: [call, run] } = await hub.trace(TRACE.slice(0, 8))
    expect([call.parent, seen]).to.deep.equal([PARENT, `00-${TRACE}-${run.id}-01`])
    expect(await front.call('context', null, { traceparent: `01-${TRACE}-${PARENT}-01-later` })).to.include(TRACE)

    for (const traceparent of ['', `00-${TRACE}-${'0'.repeat(16)}-01`, `ff-${TRACE}-${PARENT}-01`, `00-${TRACE}-${PARENT}-01-more`, `00-${TRACE.toUpperCase()}-${PARENT}-01`]) {
      expect(await front.call('context', null, { traceparent })).to.match(/^00-[\da-f]{32}-[\da-f]{16}-01$/).and.not.include(TRACE)
    }
  })

  it('shows retries, the wait in a queue, and what is still running', async () => {
    let runs = 0
    await back.provide('shaky', () => { if (++runs < 3) { throw new ReachError('UNAVAILABLE', 'warming up') } })
    const { spans: [call, ...tries] } = await traceOf(async options => front.call('shaky', null, options))
    expect(call.retries?.map(({ code, provider }) => `${code} ${provider.name}`)).to.deep.equal(['UNAVAILABLE back', 'UNAVAILABLE back'])
    expect(tries.map(({ error }) => error?.message)).to.deep.equal(['warming up', 'warming up', undefined])

    await back.provide('narrow', { concurrency: 1 }, async () => sleep(2000))
    const calls = [front.call('narrow')]
    const open = await traceOf(async options => { calls.push(front.call('narrow', null, options)) })
    expect(open.spans.map(({ running }) => running)).to.deep.equal([true, true])
    await Promise.all(calls)
    expect((await hub.trace(open.id)).spans[1].waited).to.be.closeTo(2000, 5)
  })

  it('is kept whole for every call at 500 a second', async () => {
    const ids: string[] = []
    await middle.provide('twice', async (_, ctx) => Promise.all([ctx.call('echo'), ctx.call('echo')]))
    front.on('call:start', ({ traceId, capability }) => { if (capability === 'twice') { ids.push(traceId) } })
    const kept = new Map<string, number>()
    for (const agent of [front, middle, back]) { agent.on('span', ({ traceId }) => kept.set(traceId, (kept.get(traceId) ?? 0) + 1)) }
    await inTurn(25, async () => Promise.all([sleep(100), ...range(50).map(async () => front.call('twice'))]))

    expect(ids.filter(id => kept.get(id) === 6)).to.have.length(1250)
    expect((await hub.trace(ids[0])).spans).to.have.length(6)
  })

  it('is kept under a flood if it failed, was slow, or came from a quiet caller', async () => {
    await back.provide('mixed', async input => {
      if (input === 'fail') { throw new Error('no good') }
      if (input === 'slow') { await sleep(300) }
    })
    await Promise.all([front.call('mixed'), middle.call('mixed')])
    let kept = 0
    const stop = back.on('span', () => kept++)
    const flood = Promise.all(range(4000).map(async () => front.call('mixed')))
    const [failed] = await Promise.all([failure(front.call('mixed', 'fail'), 'HANDLER_FAILED'), front.call('mixed', 'slow'), flood.then(async () => middle.call('mixed'))])
    stop()

    expect(kept).to.be.below(2100)
    expect(outline(await hub.trace(String(failed.details.traceId)))).to.deep.equal(['call mixed @front', ' run mixed @back'])
    const { traces: [slow] } = await hub.traces({ capability: 'mixed', slowest: true })
    expect((await hub.trace(slow.traceId)).spans.map(({ depth, ms }) => [depth, ms >= 300])).to.deep.equal([[0, true], [1, true]])
    const { traces: [quiet] } = await hub.traces({ agent: 'middle' })
    expect(outline(await hub.trace(quiet.traceId))).to.deep.equal(['call mixed @middle', ' run mixed @back'])
    expect((await hub.traces({ capability: 'mixed', failed: true })).traces.map(({ traceId }) => traceId)).to.deep.equal([failed.details.traceId])
  })

  it('outlives a caller that stops, at any hub, and names who did not answer', async () => {
    const other = await sim.hub({ invite: await hub.invite({ hub: true }) })
    const job = await sim.agent({ name: 'job' })
    const { id } = await traceOf(async options => job.call('inner', null, options))
    await job.stop()
    for (const asked of [hub, other]) { expect(outline(await asked.trace(id))).to.deep.equal(['call inner @job', ' run inner @back']) }

    sim.pause(back)
    const partial = await hub.trace(id)
    sim.resume(back)
    expect([outline(partial), partial.silent.map(({ name }) => name)]).to.deep.equal([['call inner @job'], ['back']])
  })

  it('is shown to no member but a hub', async () => {
    const peer = await BarePeer.start(sim, hub, 'curious')
    const credential = await peer.enrol(await hub.invite(), 'curious')
    for (const { id } of [back, hub]) { await peer.greet(id, credential) }
    for (const [{ id }, service, request] of [[back, '$trace.spans', { limit: 1 }], [back, '$traffic', { flows: 1 }], [hub, '$trace.spans', { limit: 1 }], [hub, '$hub.forward', { agent: back.id, service: '$traffic', request: { flows: 1 } }]] as const) {
      await expect(peer.send(id, [[[Frame.CALL, 1, service, 0, '', 0], request]])).to.be.rejectedWith(/only a hub may/)
    }
  })

  it('names the rule that allowed or denied a run', async () => {
    await hub.applyPolicy({ policies: [{ tenant: 'ruled', rules: [{ action: 'allow', role: 'bank', provide: 'refund' }, { action: 'allow', role: 'clerk', capabilities: 'refund', condition: 'input < 100', name: 'small' }] }] })
    const [bank, clerk] = [await sim.agent({ name: 'bank', tenant: 'ruled', roles: ['bank'] }), await sim.agent({ name: 'clerk', tenant: 'ruled', roles: ['clerk'] })]
    await bank.provide('refund', () => 1)
    const allowed = await traceOf(async options => clerk.call('refund', 5, options))
    const denied = await traceOf(async options => failure(clerk.call('refund', 500, options), 'DENIED'))
    expect([allowed, denied].map(({ spans: [, run] }) => [run.rule, run.error?.code])).to.deep.equal([['small', undefined], ['ruled#default', 'DENIED']])
  })

  it('is refused by name if the id is malformed or unknown', async () => {
    expect((await failure(hub.trace('xyz'), 'INVALID_INPUT')).message).to.match(/"xyz" is not a trace id/)
    expect((await failure(hub.trace('a'.repeat(32)), 'INVALID_INPUT')).details).to.deep.equal({ reason: 'unknown trace' })
    expect((await failure(hub.traces({ limit: 501 }), 'INVALID_CONFIG')).message).to.match(/limit/)
  })
})
