import assert from 'node:assert/strict'
import { HOUR, MINUTE, SECOND } from '../../protocols/limits.ts'
import { answering, crowd, hubs } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'One hub dies; then all do, for an hour. Calls go on, and agents that have never met find each other.',
  agents: 9,
  async run (sim, size) {
    const [first, second] = await hubs(sim, 2)
    const agents = await crowd(sim, Math.max(4, size.agents), index => answering(`agent-${index}`, `work.${index}`))
    const [caller, known, stranger, returner] = agents.slice(-4)
    const work = (provider: typeof caller): string => `work.${agents.indexOf(provider)}`
    assert.equal(await caller.call(work(known)), known.id)

    sim.crash(first)
    assert.equal(await caller.call(work(known)), known.id)
    await sim.until(() => second.status().joined === agents.length, 2 * SECOND)
    assert.deepEqual(sim.events('member', second).filter(({ state }) => state === 'offline' || state === 'suspect'), [])

    sim.crash(second)
    assert.equal(await caller.call(work(stranger)), stranger.id)
    for (let passed = 0; passed < HOUR; passed += 10 * MINUTE) {
      await sim.advance(10 * MINUTE)
      assert.equal(await caller.call(work(known)), known.id)
    }
    // Two of the DHT's servers go as well, one of them without a word.
    const servers = agents.filter(agent => ![caller, known, stranger, returner].includes(agent)).slice(0, 2)
    servers.forEach((server, index) => { if (index === 0) { sim.partition(server) } else { sim.crash(server) } })
    assert.equal(await stranger.call(work(caller)), caller.id)
    await known.provide('late', () => 'found')
    assert.equal(await stranger.call('late'), 'found')
    const returned = await sim.restart(returner)
    assert.equal(await returned.call('late'), 'found')
    assert.equal(await known.call(work(returner)), returner.id)

    sim.heal()
    const back = await sim.restart(second)
    await sim.until(() => back.status().joined === agents.length - servers.slice(1).length, MINUTE)
  }
})
