import assert from 'node:assert/strict'
import { MINUTE } from '../../protocols/limits.ts'
import { answering } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A task waits at one hub, and its provider returns to another. It is collected. A letter at a hub that is lost for good is sent again.',
  async run (sim) {
    const first = await sim.hub()
    const second = await sim.hub({ invite: await first.invite({ hub: true }) })
    let [sender, provider] = [await sim.agent({ name: 'sender' }), await sim.agent(answering('provider', 'work'))]
    const leaveLetter = async (): Promise<string> => {
      await provider.stop()
      sim.partition(sender, second)
      sim.cut(sender, second)
      const task = await sender.submit('work')
      await sim.advance(MINUTE)
      await sender.stop()
      sim.heal()
      return task.id
    }

    await leaveLetter()
    sim.partition(provider, first)
    provider = await sim.restart(provider)
    sim.heal()
    await sim.until(() => sim.events('run:start').length === 1)
    assert.equal(sim.events('hub', provider).at(-1)?.id, second.id)

    sender = await sim.restart(sender)
    const id = await leaveLetter()
    sim.crash(first)
    ;[sender, provider] = [await sim.restart(sender), await sim.restart(provider)]
    assert.equal(await (await sender.task(id)).result(), provider.id)
    assert.equal(sim.events('run:start').length, 2)
  }
})
