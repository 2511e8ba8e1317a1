import assert from 'node:assert/strict'
import { crowd, failureOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

const DATABASES = ['mysql', 'oracle']

export default scenario({
  about: 'Two providers of sql.query differ in their database. `where` picks the right one, and never the other when that is gone.',
  async run (sim) {
    const [mysql] = await crowd(sim, 2, index => ({
      name: DATABASES[index], setup: async agent => agent.provide('sql.query', { attributes: { database: agent.name }, idempotent: true }, () => agent.name)
    }))
    const caller = await sim.agent({ name: 'caller' })

    for (const database of [...DATABASES, ...DATABASES.toReversed()]) {
      assert.equal(await caller.call('sql.query', null, { where: { database } }), database)
      assert.equal(await caller.call('sql.query', null, { where: `database == "${database}"` }), database)
    }
    sim.crash(mysql)
    await sim.advance(1000)
    assert.equal((await failureOf(caller.call('sql.query', null, { where: { database: 'mysql' } }))).code, 'NO_PROVIDER')
  }
})
