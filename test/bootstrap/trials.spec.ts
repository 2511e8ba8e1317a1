import { once } from 'node:events'
import { expect } from 'aegir/chai'
import { z } from 'zod'
import { askHub } from '../fixtures/admin-client.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { range } from '../fixtures/outcomes.ts'
import type { Hub, Trial } from '../../bootstrap/index.ts'
import type { Agent, CallerInfo } from '../../node/index.ts'
import type { Answer } from '../fixtures/admin-client.ts'

describe('a call made through the admin API', () => {
  let network: TestNetwork
  let hub: Hub
  let provider: Agent

  const call = async (capability: string, body: object = {}): Promise<Answer<Trial>> => askHub(hub, hub.token, `POST /capabilities/${capability}/calls`, { tenant: 'acme', ...body })
  const whoCalls = async (): Promise<CallerInfo> => (await call('who')).body.values[0] as CallerInfo

  before(async () => {
    network = new TestNetwork()
    hub = await network.startHub({ http: { port: 0 } })
    provider = await network.agent('provider', { invite: await hub.invite({ tenant: 'acme' }) })
    await provider.provide('who', (_, { caller }) => caller)
    await provider.provide('trace', (_, { traceId }) => traceId)
    await provider.provide('repeat', { input: z.object({ text: z.string(), times: z.number() }) }, function * ({ text, times }) { for (let done = 0; done < times; done++) { yield text } })
  })
  after(async () => network.stop())

  it('comes from one member of the tenant, which has no role', async () => {
    const callers = await Promise.all([whoCalls(), whoCalls()])
    expect(callers[0]).to.deep.include({ name: 'reach:console', tenant: 'acme', roles: [] }).and.deep.equal(callers[1])
    expect(callers[0].id).to.not.equal(hub.id)
  })

  it('tells its provider, and its own trace among others', async () => {
    for (const { body } of await Promise.all(range(3).map(async () => call('trace')))) {
      expect(body).to.deep.include({ values: [body.traceId], provider: { id: provider.id, name: 'provider' } })
    }
  })

  it('is in the audit log, under the token that asked for it', async () => {
    await call('who')
    expect((await hub.audit({ kind: 'request' })).entries.at(-1)).to.include({ by: 'token/owner', action: 'POST /api/v1/capabilities/who/calls' })
  })

  it('obeys the policy', async () => {
    await hub.applyPolicy({ policies: [{ tenant: 'acme', rules: [{ action: 'allow', provide: '*' }, { action: 'allow', caller: 'reach:console', capabilities: 'who' }] }] })
    try {
      expect(await whoCalls()).to.include({ name: 'reach:console' })
      expect(await call('trace')).to.nested.include({ status: 200, 'body.error.code': 'DENIED' })
    } finally {
      await hub.applyPolicy({ policies: [] })
    }
  })

  it('gives a stream\'s items, and stops one that is too large', async () => {
    expect((await call('repeat', { input: { text: 'a', times: 2 } })).body.values).to.deep.equal(['a', 'a'])
    expect((await call('repeat', { input: { text: 'a'.repeat(50_000), times: 1e9 } })).body.error).to.include({ code: 'TOO_LARGE' })
  })

  it('names a mistake, and makes no tenant of one', async () => {
    expect((await call('woh')).body.error?.message).to.include('Did you mean "who"')
    expect(await call('who', { roles: ['admin'] })).to.include({ status: 400 })
    expect(await call('who', { tenant: 'acne' })).to.include({ status: 404 })
    expect(hub.invites({ tenant: 'acne' })).to.deep.equal([])
  })

  it('is one of at most eight, and is cancelled when its request is', async () => {
    const [cancelled, allRunning, leaving] = [[] as Array<Promise<unknown>>, Promise.withResolvers<void>(), new AbortController()]
    await provider.provide('hang', async (_, { signal }) => {
      if (cancelled.push(once(signal, 'abort')) === 8) { allRunning.resolve() }
      await cancelled.at(-1)
    })
    const init = { method: 'POST', headers: { authorization: `Bearer ${hub.token}` }, body: '{"tenant":"acme","timeout":300000}', signal: leaving.signal }
    const requests = Promise.allSettled(range(8).map(async () => fetch(`${hub.url}/api/v1/capabilities/hang/calls`, init)))
    await allRunning.promise
    expect(await call('who')).to.nested.include({ status: 503, 'body.error.code': 'OVERLOADED' })

    leaving.abort()
    await Promise.all([requests, ...cancelled])
    expect(await call('who')).to.include({ status: 200 })
  })

  it('gets a new key once its caller is revoked', async () => {
    const { id } = await whoCalls()
    await hub.revoke(id)
    expect(await whoCalls()).to.include({ name: 'reach:console' }).and.not.include({ id })
  })
})
