import assert from 'node:assert/strict'
import type { Agent } from '../../../node/interface.ts'
import type { Workload } from '../troupe.ts'

/** A capability that comes and goes. In the end, every agent finds just those that provide it. */
const directory: Workload = ({ random }) => {
  const providing = new Set<Agent>()
  const changing = new Set<Agent>()
  return {
    setup: async agent => agent.find('seasonal').catch(() => {}),

    async act (agent) {
      if (changing.has(agent) || random.fraction() < 0.4) {
        await agent.call('seasonal')
        return
      }
      changing.add(agent)
      if (providing.delete(agent)) {
        await agent.withdraw('seasonal')
      } else {
        await agent.provide('seasonal', () => agent.id)
        providing.add(agent)
      }
      changing.delete(agent)
    },

    async check (agents) {
      const expected = agents.filter(agent => providing.has(agent)).map(({ id }) => id).sort()
      for (const agent of agents) { assert.deepEqual((await agent.find('seasonal')).map(({ id }) => id).sort(), expected) }
    }
  }
}

export default directory
