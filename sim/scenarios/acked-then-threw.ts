import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { SECOND } from '../../protocols/limits.ts'
import { failureOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'The handler throws after it has taken the call. The caller gets HANDLER_FAILED, with the message.',
  async run (sim) {
    const [caller, provider] = [await sim.agent({ name: 'caller' }), await sim.agent({ name: 'provider' })]
    await provider.provide('book', async (_, ctx) => {
      ctx.progress('received')
      await sleep(SECOND)
      throw new Error('no seats are left')
    })
    const news: unknown[] = []

    const { code, message } = await failureOf(caller.call('book', null, { onProgress: value => news.push(value) }))

    assert.deepEqual(news, ['received'])
    assert.equal(code, 'HANDLER_FAILED')
    assert.match(message, /no seats are left/)
    assert.equal(sim.events('run:start').length, 1)
  }
})
