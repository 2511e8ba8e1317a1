import { createSim } from '../../../sim/index.ts'
import { failure } from '../../fixtures/outcomes.ts'
import { ALL_PROVIDE, ruled } from './rules.ts'

describe('an agent\'s first start', () => {
  it('fails if the hub is lost after enrolling it and before handing it the policy', async () => {
    await using sim = createSim()
    const hub = await sim.hub({ policy: ruled([ALL_PROVIDE]) })
    const invite = await hub.invite()
    hub.on('member', ({ state }) => { if (state === 'online') { sim.partition(hub) } })

    await failure(sim.agent({ name: 'newcomer', invite }), 'TIMEOUT', 'no answer')
  })
})
