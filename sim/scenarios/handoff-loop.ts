import assert from 'node:assert/strict'
import { crowd, failureOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'Agents hand a call, and then a task, round a ring. The loop is cut before any of them has it twice.',
  async run (sim, { agents }) {
    const caller = await sim.agent({ name: 'caller' })
    await crowd(sim, agents, index => ({
      name: `desk-${index}`,
      setup: async agent => agent.provide(`desk.${index}`, (input, { handoff }) => handoff(`desk.${(index + 1) % agents}`, input))
    }))

    const errors = [await failureOf(caller.call('desk.0')), await failureOf((await caller.submit('desk.0')).result())]

    assert.deepEqual(errors.map(({ details }) => details.reason), ['handoff loop', 'handoff loop'])
    assert.equal(sim.events('run:start').length, 2 * Math.min(agents, 16))
  }
})
