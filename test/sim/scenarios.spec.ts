import { scenarioNames, shippedScenario } from '../../sim/catalogue.ts'
import { runScenario } from '../../sim/index.ts'

describe('the shipped scenarios', function () {
  this.timeout(120_000)

  for (const name of scenarioNames()) {
    it(`${name} passes, with the same trace twice`, async () => {
      const { failure } = await runScenario(await shippedScenario(name), { name, twice: true })
      if (failure !== undefined) { throw failure }
    })
  }
})

describe('chaos', function () {
  this.timeout(120_000)

  // The last five each found a fault: a stale verdict on a provider, a subscriber found late, a push to a member that had rejoined, a task held up by a clock set back, and a lock that outlived a crash.
  for (const seed of [2, 3, 4, 5, 6, 7, 8, 9, 717, 934, 967, 3062, 1562]) {
    it(`finds nothing with seed ${seed}`, async () => {
      const { failure } = await runScenario(await shippedScenario('chaos'), { name: 'chaos', seed })
      if (failure !== undefined) { throw failure }
    })
  }
})
