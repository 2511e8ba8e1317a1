import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { scenario } from '../scenario.ts'
import type { WorkflowDefinition } from '../../node/interface.ts'

const STEP = 1000

const FLOW: WorkflowDefinition = {
  steps: {
    first: { capability: 'work', input: 'input' },
    each: { capability: 'work', needs: 'first', map: '[10, 20, 30]', concurrency: 2, input: 'first + item' },
    late: { capability: 'nobody', needs: 'first', timeout: STEP / 2, fallback: { capability: 'work', input: 100 } },
    last: { capability: 'work', needs: ['each', 'late'], input: 'each[2] + late' }
  },
  output: 'last'
}

export default scenario({
  about: 'The agent that provides a workflow is killed three times during one run. The run ends with the right result, and no step runs twice.',
  async run (sim) {
    const worked: unknown[] = []
    const sender = await sim.agent({ name: 'sender' })
    await sim.agent({ name: 'worker', setup: async agent => agent.provide('work', async input => sleep(STEP, worked[worked.push(input) - 1])) })
    let runner = await sim.agent({ name: 'runner', setup: async agent => (await agent.workflow(FLOW)).provide('flow') })
    const task = await sender.submit('flow', 1)

    for (const started of [1, 4, 6]) {
      await sim.until(() => worked.length >= started)
      await sim.advance(sim.random.between(0, STEP))
      runner = await sim.restart(runner)
    }

    assert.equal(await task.result(), 131)
    assert.deepEqual(worked.map(Number).sort((a, b) => a - b), [1, 11, 21, 31, 100, 131])
  }
})
