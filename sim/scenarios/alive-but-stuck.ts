import assert from 'node:assert/strict'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { answering, outcomeOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A provider\'s heartbeats go on while its handlers hang. The operator is alerted after 3 missed probes, and traffic moves until it is well again.',
  async run (sim) {
    const hub = await sim.hub()
    const upstream = Promise.withResolvers<void>()
    const stuck = await sim.agent({ name: 'stuck', setup: async agent => agent.provide('work', async () => upstream.promise.then(() => agent.id)) })
    const well = await sim.agent(answering('well', 'work'))
    const first = await sim.agent({ name: 'first' })
    await Promise.all([1, 2, 3].map(async () => outcomeOf(first.call('work', null, { to: 'stuck', timeout: SECOND }))))

    await sim.until(() => sim.events('alert').length > 0, MINUTE)
    const { state, probe } = hub.agents().find(({ id }) => id === stuck.id) ?? assert.fail()
    assert.deepEqual([state, probe?.missed], ['online', 3])
    assert.match(hub.alerts()[0].message, /"stuck" has missed 3 probes in a row: for "work", its handlers hang/)

    // A caller that has never met it has no breaker to go by.
    const second = await sim.agent({ name: 'second' })
    const answers = async (): Promise<Set<unknown>> => new Set(await Promise.all(Array.from({ length: 20 }, async () => second.call('work', null, { timeout: SECOND }))))
    assert.deepEqual(await answers(), new Set([well.id]))

    upstream.resolve()
    await sim.until(async () => hub.alerts()[0].cleared !== undefined && (await answers()).has(stuck.id), MINUTE)
    assert.deepEqual(sim.events('alert').map(({ kind, cleared }) => [kind, cleared !== undefined]), [['missed-probes', false], ['missed-probes', true]])
  }
})
