import assert from 'node:assert/strict'
import { SECOND } from '../../protocols/limits.ts'
import { answering } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'Two agents swap capabilities while running. Callers follow.',
  async run (sim) {
    const caller = await sim.agent({ name: 'caller' })
    const workers = [await sim.agent(answering('first', 'support')), await sim.agent(answering('second', 'batch'))]

    for (let shift = 0; shift < 4; shift++) {
      const [support, batch] = shift % 2 === 0 ? workers : workers.toReversed()
      assert.deepEqual([await caller.call('support'), await caller.call('batch')], [support.id, batch.id])
      await Promise.all([support.withdraw('support'), batch.withdraw('batch')])
      await Promise.all([support.provide('batch', () => support.id), batch.provide('support', () => batch.id)])
      await sim.advance(SECOND)
    }

    assert.deepEqual(sim.events('call:moved'), [])
  }
})
