import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { failureOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'The link breaks in mid-stream, and later the provider dies. The stream resumes with no gap or repeat, and the death is an error.',
  async run (sim) {
    const [caller, provider] = [await sim.agent({ name: 'caller' }), await sim.agent({ name: 'provider' })]
    await provider.provide('count', async function * () {
      for (let item = 0; ; item++) { yield await sleep(10, item) }
    })
    // Several items are on their way whenever the link breaks.
    sim.link(caller, provider, { latency: 40 })
    const items: unknown[] = []

    const { code } = await failureOf((async () => {
      for await (const item of caller.stream('count')) {
        items.push(item)
        if (item === 20 || item === 120) { sim.cut(caller, provider) }
        if (item === 200) { sim.crash(provider) }
      }
    })())

    assert.equal(code, 'OUTCOME_UNKNOWN')
    assert.ok(items.length > 200)
    assert.deepEqual(items, [...items.keys()])
  }
})
