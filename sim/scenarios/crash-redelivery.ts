import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'The provider is killed in mid-task, after its handler wrote to a transaction. The task finishes, and the write counts once.',
  async run (sim) {
    const sender = await sim.agent({ name: 'sender' })
    const provider = await sim.agent({
      name: 'provider',
      async setup (agent) {
        await agent.sql('CREATE TABLE IF NOT EXISTS orders (attempt INTEGER)')
        await agent.provide('order', async (_, ctx) => {
          await ctx.transaction(tx => { tx.run('INSERT INTO orders VALUES (?)', [ctx.attempt]) })
          return sleep(10_000, ctx.attempt)
        })
      }
    })
    const task = await sender.submit('order')
    await sim.until(() => task.state === 'processing')

    const again = await sim.restart(provider)

    assert.equal(await task.result(), 2)
    assert.deepEqual(await again.sql('SELECT attempt FROM orders'), [{ attempt: 2 }])
  }
})
