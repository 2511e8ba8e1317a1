import assert from 'node:assert/strict'
import { failureOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A hub announces 127.0.0.1 to other hosts. The message names the cause.',
  async run (sim) {
    await sim.hub({ host: 'server', announce: '/ip4/127.0.0.1/tcp/8500' })
    const beside = await sim.agent({ name: 'beside', host: 'server' })

    const { code, message } = await failureOf(sim.agent({ name: 'elsewhere' }))
    assert.equal(code, 'UNREACHABLE')
    assert.match(message, /127\.0\.0\.1:8500 refused.*A loopback address reaches only this host.*--announce/)
    assert.match((await beside.diagnose())[0].detail, /no other host can join/)
  }
})
