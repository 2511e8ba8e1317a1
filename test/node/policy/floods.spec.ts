import { expect } from 'aegir/chai'
import { outcomeOf } from '../../../sim/cast.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { range } from '../../fixtures/outcomes.ts'

describe('a provider with no limits and no policy', () => {
  const network = new TestNetwork()

  after(async () => network.stop())

  it('keeps half of its room for others while one caller floods it, on any lane and across restarts', async () => {
    await network.startHub()
    const [provider, quiet] = [await network.agent('provider'), await network.agent('quiet')]
    let release!: () => void
    const held = new Promise<void>(resolve => { release = resolve })
    await provider.provide('hang', () => held)
    await provider.provide('ping', () => 'pong')
    try {
      for (const lanes of [['normal'], ['bulk', 'normal']] as const) {
        const loud = await network.agent('loud')
        for (const priority of lanes) {
          for (let refused = false, batch = 0; !refused && batch < 32; batch++) {
            refused = (await Promise.all(range(1024).map(async () => outcomeOf(loud.notify('hang', null, { priority }))))).includes('OVERLOADED')
          }
        }
        await loud.stop()
      }
      expect(provider.stats().runs).to.be.within(60_000, 66_000)
      expect(await quiet.call('ping')).to.equal('pong')
    } finally {
      release()
    }
  })
})
