import { setImmediate as nextTurn } from 'node:timers/promises'
import { TestNetwork } from '../../fixtures/network.ts'
import { failure, range } from '../../fixtures/outcomes.ts'

describe('cancelling a task', () => {
  const network = new TestNetwork()
  after(async () => network.stop())

  it('reaches a provider whose reports keep arriving', async () => {
    await network.startHub()
    const [sender, provider] = await Promise.all([network.agent('sender'), network.agent('provider')])
    await provider.provide('chatter', async (_, { signal, progress }) => {
      while (!signal.aborted) { progress(await nextTurn('busy')) }
    })

    await Promise.all(range(8).map(async after => {
      const task = await sender.submit('chatter')
      for await (const { type, index } of task.events()) { if (type === 'progress' && index > 8 + after) { break } }
      await task.cancel()
      await failure(task.result(), 'CANCELLED')
    }))
  })
})
