import { expect } from 'aegir/chai'
import { DAY, MINUTE, SECOND } from '../../../protocols/limits.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import { createSim } from '../../../sim/index.ts'
import { range } from '../../fixtures/outcomes.ts'
import type { Agent } from '../../../node/index.ts'

describe('tasks of an agent that restarts with its clock set back', function () {
  this.timeout(MINUTE)

  it('are tried again at their provider', async () => {
    await using sim = createSim()
    const invite = await (await sim.hub()).invite()
    let isBusy = true
    const setup = async (agent: Agent): Promise<unknown> => agent.provide('work', { reliability: 'critical' }, () => {
      if (isBusy) { throw new ReachError('UNAVAILABLE', 'not yet') }
      return 'done'
    })
    const [desk, shop] = [await sim.agent({ name: 'desk', invite, setup }), await sim.agent({ name: 'shop', invite })]
    sim.skew(desk, DAY / 4)
    const task = await shop.submit('work')
    await sim.advance(5 * SECOND)
    await desk.stop()
    sim.skew(desk, 0)
    isBusy = false
    await sim.restart(desk)

    await sim.until(() => task.state === 'succeeded', MINUTE)
    expect(await task.result()).to.equal('done')
  })

  it('are routed by their sender', async () => {
    await using sim = createSim()
    const invite = await (await sim.hub()).invite()
    const shop = await sim.agent({ name: 'shop', invite })
    sim.skew(shop, DAY / 4)
    const { id } = await shop.submit('work')
    await shop.stop()
    sim.skew(shop, 0)
    await sim.agent({ name: 'desk', invite, setup: async agent => agent.provide('work', () => 'done') })
    const task = await (await sim.restart(shop)).task(id)

    await sim.until(() => task.state === 'succeeded', MINUTE)
    expect(await task.result()).to.equal('done')
  })

  it('are followed up by their sender, even more than it looks at early', async () => {
    await using sim = createSim()
    const hub = await sim.hub()
    const invite = await hub.invite()
    const shop = await sim.agent({ name: 'shop', invite })
    await (await sim.agent({ name: 'desk', invite, setup: async agent => agent.provide('work', () => 'done') })).stop()
    sim.skew(shop, DAY / 4)
    const tasks = await Promise.all(range(10_001).map(async () => shop.submit('work')))
    await sim.until(() => tasks.every(({ state }) => state === 'routed'), MINUTE)
    await shop.stop()
    sim.skew(shop, 0)
    await hub.revoke('desk')
    const again = await sim.restart(shop)

    await sim.advance(2 * MINUTE)
    expect(await again.tasks.list({ state: 'routed' })).to.deep.equal([])
  })
})
