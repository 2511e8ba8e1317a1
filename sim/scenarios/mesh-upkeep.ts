import assert from 'node:assert/strict'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { answering, crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'
import type { Agent } from '../../node/interface.ts'

const SMALL = 15
/** Long enough for the connections of the start to have been closed as idle. */
const SETTLE = 8 * MINUTE
const WINDOW = 4 * MINUTE

export default scenario({
  about: 'The network grows from 15 agents to many (try --agents 500). The idle bytes for each agent stay flat, and under 50 a second.',
  agents: 30,
  async run (sim, size) {
    const hub = await sim.hub()
    const agents: Agent[] = []
    const sent = (): number => [hub, ...agents].reduce((bytes, node) => bytes + sim.traffic(node).bytes, 0)
    async function upkeepAt (count: number): Promise<number> {
      agents.push(...await crowd(sim, Math.max(0, count - agents.length), index => answering('worker', `work.${agents.length + index}`)))
      // Each watches a capability, as a real caller does.
      await Promise.all(agents.map(async (agent, index) => agent.find(`work.${(index + 1) % agents.length}`)))
      await sim.advance(SETTLE)
      const before = sent()
      await sim.advance(WINDOW)
      return (sent() - before) / agents.length / (WINDOW / SECOND)
    }
    const [small, large] = [await upkeepAt(SMALL), await upkeepAt(size.agents)]
    assert.ok(small < 50 && large < small * 1.2, `each agent cost ${small.toFixed(1)} bytes a second among ${SMALL}, and ${large.toFixed(1)} among ${agents.length}`)
  }
})
