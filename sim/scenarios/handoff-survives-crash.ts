import assert from 'node:assert/strict'
import { answering } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'An agent dies after handing a task off. When it is back the sender gets the result, and the next agent has run once.',
  async run (sim) {
    const sender = await sim.agent({ name: 'sender' })
    const front = await sim.agent({ name: 'front', setup: async agent => agent.provide('ask', (input, { handoff }) => handoff('refund', input)) })
    const back = await sim.agent(answering('back', 'refund', 1000))
    const task = await sender.submit('ask')
    await sim.until(() => sim.events('run:start', back).length === 1)

    await sim.restart(front)

    assert.equal(await task.result(), back.id)
    assert.equal(sim.events('run:start', back).length, 1)
  }
})
