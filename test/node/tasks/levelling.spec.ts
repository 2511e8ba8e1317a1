import { expect } from 'aegir/chai'
import { startHub } from '../../../bootstrap/start-hub.ts'
import { DAY, MINUTE, SECOND } from '../../../protocols/limits.ts'
import { createSim } from '../../../sim/index.ts'
import { range } from '../../fixtures/outcomes.ts'
import type { Agent } from '../../../node/index.ts'
import type { Folder } from '../../../node/platform/storage.ts'

type Query = (sql: string) => Promise<unknown[]>

/** The rows of every table that there is, so that a new one is counted with no change here. */
async function countRows (databases: Record<string, Query>): Promise<Record<string, number>> {
  const counts: Record<string, number> = {}
  for (const [owner, query] of Object.entries(databases)) {
    for (const { name } of await query("SELECT name FROM sqlite_master WHERE type = 'table'") as Array<{ name: string }>) {
      const [{ total }] = await query(`SELECT count(*) AS total FROM ${name}`) as Array<{ total: number }>
      counts[`${owner} ${name}`] = total
    }
  }
  return counts
}

describe('under the same work every day', function () {
  this.timeout(5 * MINUTE)

  it('no table of a sender, a provider or a hub grows once the first tasks are forgotten', async () => {
    await using sim = createSim()
    let hubFolder: Folder | undefined
    const hub = await sim.program('hub', async ({ storage, ...platform }, events) => (
      startHub({ http: false }, { ...platform, storage: { ...storage, claim: path => (hubFolder = storage.claim(path)) } }, events)
    ))
    const invite = await hub.invite({ ttl: 'never' })
    const setup = async (agent: Agent): Promise<unknown> => agent.provide('echo', { description: 'Repeats a text' }, (input, ctx) => {
      ctx.progress('half')
      return input
    })
    const provider = await sim.agent({ name: 'provider', invite, setup })
    const sender = await sim.agent({ name: 'sender', invite })
    let sleeper = await sim.agent({ name: 'sleeper', invite, setup: async agent => agent.provide('night', input => input) })
    const workflow = await sender.workflow({ name: 'noted', steps: { only: { intent: 'echo', input: 'input' } } })
    const databases: Record<string, Query> = {
      hub: async sql => hubFolder?.sqlite.prepare(sql).all() ?? [],
      sender: async sql => sender.sql(sql),
      provider: async sql => provider.sql(sql)
    }

    const days: Array<Record<string, number>> = []
    for (const day of range(8)) {
      await sleeper.stop()
      const mailed = await Promise.all(range(3).map(async number => sender.submit('night', number)))
      await Promise.all(range(3).map(async number => (await sender.submit('echo', number, { key: `${day} ${number}`, order: `line ${day}` })).result()))
      await (await workflow.run(day)).result()
      await sender.session(`talk ${day}`).set('day', day)
      await sim.advance(SECOND)
      days.push(await countRows(databases))
      sleeper = await sim.restart(sleeper)
      await Promise.all(mailed.map(async task => task.result()))
      // Only the dates jump, which spares a day of heartbeats.
      for (const node of [hub, provider, sender, sleeper]) { sim.skew(node, (day + 1) * DAY) }
      await sim.advance(2 * MINUTE)
    }

    const [level, last] = [days[3], days[days.length - 1]]
    for (const table of ['hub letters', 'sender reach_outbox', 'sender reach_notes', 'sender session_events', 'provider reach_inbox', 'provider reach_inbox_pages']) {
      expect(last[table], table).to.be.above(0)
    }
    expect(Object.keys(last).filter(table => !(last[table] <= level[table]))).to.deep.equal([])
  })
})
