import { expect } from 'aegir/chai'
import { withFleet } from '../../fixtures/fleet.ts'
import { HeldHandler } from '../../fixtures/held-handler.ts'
import { collect, failure, range } from '../../fixtures/outcomes.ts'
import type { Agent } from '../../../node/index.ts'
import type { Fleet } from '../../fixtures/fleet.ts'

describe('fanout', () => {
  let fleet: Fleet
  let caller: Agent

  withFleet(async started => {
    fleet = started
    caller = await fleet.caller()
  })

  it('yields each outcome as it arrives, labelled, and one failure spoils no other', async () => {
    const held = new HeldHandler()
    const [fast] = await Promise.all([fleet.provider('fast'), fleet.provider('bad', {}, () => { throw new Error('no') }), fleet.provider('slow', {}, async (name, _, ctx) => held.handler(name, ctx))])
    const seen: Record<string, unknown> = {}
    for await (const outcome of caller.fanout('work')) {
      seen[outcome.provider.name] = outcome.ok ? outcome : outcome.error.code
      if (Object.keys(seen).length === 2) { held.release() }
    }

    expect(Object.keys(seen)[2]).to.equal('slow')
    expect(seen).to.deep.include({ fast: { provider: { id: fast.id, name: 'fast' }, ok: true, value: 'fast' }, bad: 'HANDLER_FAILED' })
  })

  Array.of('leaving the loop', 'enough successes', 'a signal').forEach(way => {
    it(`cancels the rest on ${way}`, async () => {
      const held = new HeldHandler()
      await Promise.all([fleet.provider('fast', {}, async () => held.started()), fleet.provider('slow', {}, async (name, _, ctx) => held.handler(name, ctx))])
      const controller = new AbortController()
      const read = async (): Promise<void> => {
        for await (const { provider } of caller.fanout('work', null, { signal: controller.signal, first: way === 'enough successes' ? 1 : undefined })) {
          expect(provider.name).to.equal('fast')
          if (way === 'leaving the loop') { break }
          if (way === 'a signal') { controller.abort() }
        }
      }

      await (way === 'a signal' ? failure(read(), 'CANCELLED') : read())
      expect((await held.aborted()).code).to.equal('CANCELLED')
      expect(caller.stats().calls).to.equal(0)
    })
  })

  it('calls those that match, no more at once than its concurrency, and from a handler in its trace', async () => {
    const traces = new Set<string>()
    await Promise.all(range(5).map(async index => fleet.provider(`p${index}`, { attributes: { index } }, (_, __, { traceId }) => traces.add(traceId).size)))
    let [open, most] = [0, 0]
    caller.on('call:start', () => { most = Math.max(most, ++open) })
    caller.on('call:end', () => { open-- })
    await caller.provide('gather', async (_, ctx) => {
      traces.add(ctx.traceId)
      return (await collect(ctx.fanout('work', null, { where: 'index > 0', concurrency: 2 }))).map(({ provider }) => provider.name)
    })

    expect(await (await fleet.caller('outer')).call('gather')).to.have.members(['p1', 'p2', 'p3', 'p4'])
    expect([most, traces.size]).to.deep.equal([2, 1])
  })

  it('throws when there is nobody to call', async () => {
    await fleet.provider('a')

    await failure(collect(caller.fanout('wrok')), 'NO_PROVIDER', 'Did you mean "work"')
    await failure(collect(caller.fanout('work', null, { version: '1' })), 'VERSION_MISMATCH')
    await failure(collect(caller.fanout('work', null, { first: 0 })), 'INVALID_CONFIG', 'first')
  })
})
