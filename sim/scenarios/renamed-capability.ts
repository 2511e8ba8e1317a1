import assert from 'node:assert/strict'
import { answering, failureOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A release renames a capability. `call` fails, raises an event and suggests the new name, and nothing is guessed.',
  async run (sim) {
    const [caller, old] = [await sim.agent({ name: 'caller' }), await sim.agent(answering('orders', 'order.query'))]
    await caller.call('order.query')
    const released = await sim.agent(answering('orders', 'orders.query'))
    await old.stop()

    const { code, message } = await failureOf(caller.call('order.query'))

    assert.equal(code, 'NO_PROVIDER')
    assert.match(message, /Did you mean "orders\.query"/)
    assert.deepEqual(sim.events('miss').map(({ capability, near }) => [capability, near]), [['order.query', ['orders.query']]])
    assert.deepEqual(sim.events('run:start', released), [])
  }
})
