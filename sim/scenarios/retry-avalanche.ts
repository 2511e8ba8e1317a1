import assert from 'node:assert/strict'
import { SECOND } from '../../protocols/limits.ts'
import { crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'
import { outage, steadily } from '../traffic.ts'

export default scenario({
  about: 'A provider\'s own dependency fails for 30 s under 50 callers. Its load stays under 1.2 times normal, over any 10 s.',
  agents: 50,
  async run (sim, { agents }) {
    const provider = await sim.agent({ name: 'provider' })
    let isDown = false
    await provider.provide('work', () => { if (isDown) { throw outage() } })
    const callers = await crowd(sim, agents, index => ({ name: `caller-${index}` }))
    const load = async (ms: number): Promise<string[]> => steadily(sim, { ms, gap: SECOND / agents }, async index => callers[index % agents].call('work'))
    await load(2 * SECOND)

    isDown = true
    await load(30 * SECOND)
    isDown = false
    await sim.advance(30 * SECOND)

    assert.deepEqual(new Set(await load(SECOND)), new Set(['ok']))
    const starts = sim.events('run:start').map(({ at }) => at)
    const peak = Math.max(...starts.map((from, index) => starts.findLastIndex(at => at < from + 10 * SECOND) - index + 1))
    assert.ok(sim.events('call:retry').length > 0, 'nothing was retried')
    assert.ok(peak < 1.2 * 10 * agents, `${peak} runs in 10 s, where ${10 * agents} are normal`)
  }
})
