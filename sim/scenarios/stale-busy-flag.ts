import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { crowd } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A provider is passed over while it runs a long job. It gets work again as soon as that is done.',
  async run (sim) {
    const [busy] = await crowd(sim, 2, index => ({ name: `provider-${index}`, setup: async agent => agent.provide('work', { concurrency: 1, queue: 0 }, async ms => sleep(Number(ms), agent.id)) }))
    const callers = await crowd(sim, 2, index => ({ name: `caller-${index}` }))
    const onBusy = async (caller = callers[0]): Promise<number> => {
      let count = 0
      for (let turn = 0; turn < 10; turn++) { count += Number(await caller.call('work', 100) === busy.id) }
      return count
    }
    for (const caller of callers) { assert.equal(await onBusy(caller), 5) }

    const job = callers[0].call('work', 120_000, { to: busy.id })
    for (const caller of callers) { assert.equal(await onBusy(caller), 0) }
    await job

    for (const caller of callers) { assert.equal(await onBusy(caller), 5) }
  }
})
