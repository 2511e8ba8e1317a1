import { expect } from 'aegir/chai'
import { ReachError } from '../../node/index.ts'
import { Services } from '../../node/member/services.ts'
import { WATCH } from '../../protocols/directory.ts'
import { HeldHandler } from '../fixtures/held-handler.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { collect, failure, until } from '../fixtures/outcomes.ts'
import type { Agent, Context } from '../../node/index.ts'

describe('the verbs', () => {
  let network: TestNetwork
  let provider: Agent
  let caller: Agent

  before(async () => {
    network = new TestNetwork()
    await network.startHub()
    provider = await network.agent('provider')
    caller = await network.agent('caller')
  })
  after(async () => network.stop())

  it('works with verbs that were taken off their agent or hub', async () => {
    const [{ provide }, { call }, { invite }] = [provider, caller, network.hub]
    await provide('detached', () => 'works')
    expect(await call('detached')).to.equal('works')
    expect(await invite()).to.match(/^reach1_/)
  })

  it('lets a wrapper pass on a copy of ctx', async () => {
    await provider.provide('copied.inner', (_, ctx) => ctx.traceId)
    const handler = async (ctx: Context & { user: string }): Promise<unknown> => [ctx.user, ctx.caller.name, ctx.signal.aborted, await ctx.call('copied.inner') === ctx.traceId]
    await provider.provide('copied', async (_, ctx) => handler({ ...ctx, user: 'ada' }))
    expect(await caller.call('copied')).to.deep.equal(['ada', 'caller', false, true])
  })

  it('finds a capability as soon as it is provided, and not once it is withdrawn', async () => {
    expect(await caller.find('天气.query')).to.deep.equal([])
    const described = { description: 'The weather', version: '1.2.0', attributes: { region: 'eu' } }
    const provided = await provider.provide('天气.query', described, () => 'clear')
    expect((await caller.find('天气.query'))[0]).to.deep.include({ id: provider.id, name: 'provider', tenant: 'default', ...described })
    expect(await caller.find('天气.query', { where: { region: 'us' } })).to.deep.equal([])
    await failure(provider.provide('天气.query', () => 'again'), 'INVALID_CONFIG', 'already provides')

    await provided.withdraw()
    await failure(caller.call('天气.query'), 'NO_PROVIDER')
    await provider.provide('天气.query', () => 'rain')
    await provided.withdraw()
    expect(await caller.call('天气.query')).to.equal('rain')
  })

  it('takes provide and withdraw in the order that they were called, awaited or not', async () => {
    await Promise.all([provider.provide('brief', () => 'first'), provider.withdraw('brief')])
    await failure(caller.call('brief'), 'NO_PROVIDER')
    await failure(provider.provide('brief', { input: { type: 'text' } }, () => 'unsound'), 'INVALID_CONFIG', 'schema')
    await Promise.all([provider.provide('brief', { input: {} }, () => 'second'), provider.withdraw('brief'), provider.provide('brief', () => 'third')])
    expect(await caller.call('brief')).to.equal('third')
  })

  it('finishes the calls that arrived before a withdrawal', async () => {
    const held = new HeldHandler()
    await provider.provide('leaving', held.handler)
    const result = caller.call('leaving', 'finished')
    await held.started()
    await provider.withdraw('leaving')
    held.release()
    expect(await result).to.equal('finished')
  })

  it('suggests near names for a capability that nobody provides', async () => {
    await provider.provide('weather.query', () => {})
    for (const typed of ['weather.qeury', 'Weather.Query']) { await failure(caller.call(typed), 'NO_PROVIDER', 'Did you mean "weather.query" (1 provider)?') }
    await failure(caller.call('weather.query', null, { to: 'nobody' }), 'NO_PROVIDER', '"nobody"', '"provider"')
  })

  it('finds a provider through the DHT when the hub\'s directory does not answer', async () => {
    await provider.provide('rare', () => 'found')
    const { serve } = Services.prototype
    let ignored = 0
    Services.prototype.serve = async function (run, request) {
      if (run.arrival.capability === WATCH.name) { ignored++ } else { await serve.call(this, run, request) }
    }
    try {
      const newcomer = await network.agent('newcomer')
      expect(await newcomer.call('rare')).to.equal('found')
      expect(ignored).to.be.at.least(1)
      await newcomer.stop({ grace: 0 })
    } finally {
      Services.prototype.serve = serve
    }
  })

  it('calls a generator for an array, and streams a plain handler as one item', async () => {
    await provider.provide('spell', async function * (word) { yield * String(word) })
    await provider.provide('list', () => [1, 2])
    expect([await caller.call('spell', 'ab'), await caller.call('spell', '')]).to.deep.equal([['a', 'b'], []])
    expect(await collect(caller.stream('list'))).to.deep.equal([[1, 2]])
  })

  it('ends a failed stream with its error, after the items that came first', async () => {
    await provider.provide('falter', function * () {
      yield * [1, 2]
      throw new Error('out of tokens')
    })
    const items: unknown[] = []
    await failure(collect(caller.stream('falter'), items), 'HANDLER_FAILED', 'out of tokens')
    expect(items).to.deep.equal([1, 2])
  })

  it('does not wait for a notice\'s handler, and warns of a notice that fails at either end', async () => {
    const [held, warnings] = [new HeldHandler(), new Set<string>()]
    for (const agent of [caller, provider]) { agent.on('warning', ({ code }) => warnings.add(`${agent.name} ${code}`)) }
    await provider.provide('log', async (input, ctx) => { throw new Error(String(await held.handler(input, ctx))) })
    await caller.notify('log', 'line')
    void caller.notify('nowhere')
    held.release()
    await until(() => warnings.size === 2)
    expect([...warnings]).to.have.members(['provider HANDLER_FAILED', 'caller NO_PROVIDER'])
  })

  it('passes the trace and session down nested calls, but not the metadata or the caller', async () => {
    const seen = ({ traceId, session, metadata, caller }: Context): object => ({ traceId, session: session?.id, metadata, from: caller.name })
    await provider.provide('inner', (_, ctx) => seen(ctx))
    await provider.provide('outer', async (_, ctx) => [seen(ctx), await ctx.call('inner')])
    const [outer, inner] = await caller.call('outer', null, { session: 's1', metadata: { user: 7 } }) as Array<{ traceId: string }>
    expect(outer.traceId).to.match(/^[0-9a-f]{32}$/)
    expect(outer).to.deep.include({ session: 's1', metadata: { user: 7 }, from: 'caller' })
    expect(inner).to.deep.equal({ traceId: outer.traceId, session: 's1', metadata: {}, from: 'provider' })
    expect(await caller.call('inner')).not.to.include({ traceId: outer.traceId })
  })

  it('cancels a call whose onProgress throws or rejects', async () => {
    const held = new HeldHandler()
    await provider.provide('report', async (input, ctx) => held.handler(ctx.progress(input), ctx))
    await failure(caller.call('report', 1, { onProgress () { throw new Error('no screen') } }), 'CANCELLED', 'onProgress')
    await held.aborted()
    await failure(caller.call('report', 1, { async onProgress () { throw new Error('no screen') } }), 'CANCELLED', 'onProgress')
  })

  it('reports whatever a handler throws, without the provider\'s stack', async () => {
    const unreadable = { get code () { throw new Error('unreadable') } }
    const thrown = [Object.assign(new TypeError('no such city'), { code: 'E_CITY' }), 'text', undefined, Object.create(null), unreadable, new ReachError('DENIED', 'not yours', { details: { owner: 'x' } })]
    await provider.provide('throw', { breaker: false }, index => { throw thrown[Number(index)] })
    const { cause, details } = await failure(caller.call('throw', 0), 'HANDLER_FAILED', '"throw" on "provider"', 'no such city')
    expect(cause).to.include({ name: 'TypeError', code: 'E_CITY', stack: 'TypeError: no such city' })
    expect(details).to.deep.include({ capability: 'throw', provider: { id: provider.id, name: 'provider' } })
    for (const index of [1, 2, 3, 4]) { await failure(caller.call('throw', index), 'HANDLER_FAILED') }
    expect((await failure(caller.call('throw', 5), 'DENIED', 'not yours')).details).to.include({ owner: 'x' })
  })

  it('never passes off a nested call\'s error as a sign that the handler did not run', async () => {
    const slips: Array<(ctx: Context) => unknown> = [
      async ctx => ctx.call('absent'),
      async ctx => ctx.call('absent', () => {}),
      async ctx => ctx.notify('not a name'),
      ctx => ctx.stream('absent', null, { timeout: -1 }),
      async ctx => ctx.find('not a name')
    ]
    await provider.provide('slip', (index, ctx) => slips[Number(index)](ctx))
    for (const index of slips.keys()) { expect(await failure(caller.call('slip', index), 'HANDLER_FAILED')).to.include({ retryable: false }) }
  })

  it('names a misspelt option, and a name or handler that will not do', async () => {
    await failure(network.agent('agent', { allowedTenant: [] } as never), 'INVALID_CONFIG', 'Did you mean "allowedTenants"?')
    await failure(network.agent('../up'), 'INVALID_CONFIG', 'name')
    await failure(provider.provide('ok', { idempotant: true } as never, () => {}), 'INVALID_CONFIG', 'Did you mean "idempotent"?')
    await failure(provider.provide('ok', {} as never), 'INVALID_CONFIG', 'handler')
    await failure(provider.provide('$directory.join', () => {}), 'INVALID_CONFIG', 'name')
    await failure(caller.call('ok', null, { timout: 5 } as never), 'INVALID_CONFIG', 'Did you mean "timeout"?')
    await failure(caller.call('$card.get'), 'INVALID_INPUT', 'not a capability name')
    await failure(caller.stop({ graze: 1 } as never), 'INVALID_CONFIG', 'Did you mean "grace"?')
  })
})
