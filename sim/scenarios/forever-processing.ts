import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { HOUR, MINUTE } from '../../protocols/limits.ts'
import { failureOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A task never finishes. It becomes a dead letter, both ends raise an alert, and its submitter is told. Long work that reports progress is left alone.',
  patience: 4 * HOUR,
  async run (sim) {
    const [sender, provider] = [await sim.agent({ name: 'sender' }), await sim.agent({ name: 'provider' })]
    await provider.provide('silent', async () => new Promise(() => {}))
    await provider.provide('chatty', { timeout: 10 * MINUTE }, async (_, { progress, signal }) => {
      for (;;) { progress(await sleep(MINUTE, 'nearly there', { signal })) }
    })
    await provider.provide('long', async (_, { progress, attempt }) => {
      for (const part of [1, 2]) { progress(await sleep(35 * MINUTE, part)) }
      return attempt
    })
    const [silent, chatty, long] = await Promise.all(['silent', 'chatty', 'long'].map(async name => sender.submit(name)))

    for (const task of [chatty, silent]) {
      assert.equal((await failureOf(task.result())).code, 'TIMEOUT')
      assert.equal(task.state, 'dead')
    }
    assert.equal(await long.result(), 1)
    assert.deepEqual(sim.events('task:alert').map(({ node, capability }) => `${node} ${capability}`), ['provider chatty', 'sender chatty', 'provider silent', 'sender silent'])
  }
})
