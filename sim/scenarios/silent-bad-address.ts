import assert from 'node:assert/strict'
import { answering, pathBetween } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'An agent announces a wrong address. The relay carries the call, and the operator is told.',
  async run (sim) {
    const hub = await sim.hub()
    const caller = await sim.agent({ name: 'caller', listen: [] })
    const provider = await sim.agent({ ...answering('provider', 'work'), announce: '/ip4/192.0.2.1/tcp/9000' })

    assert.equal(await caller.call('work', null, { timeout: 1000 }), provider.id)
    assert.equal(pathBetween(caller, provider), 'relay')

    for (const node of [provider, hub]) {
      await sim.until(() => sim.events('warning', node).some(({ message }) => message.includes('"provider" announces 192.0.2.1:9000')), 5000)
    }
    assert.equal((await caller.diagnose('provider')).find(({ check }) => check === 'addresses')?.status, 'fail')
  }
})
