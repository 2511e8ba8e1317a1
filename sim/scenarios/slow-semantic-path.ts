import assert from 'node:assert/strict'
import { createHash } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { answering } from '../cast.ts'
import { scenario } from '../scenario.ts'
import type { Embedder } from '../../node/interface.ts'

/** Texts lie close if they share words. */
function vectorOf (text: string): number[] {
  const hashes = text.toLowerCase().split(/\W+/).map(word => createHash('sha512').update(word).digest())
  return Array.from({ length: 64 }, (_, i) => hashes.reduce((sum, hash) => sum + hash.readInt8(i), 0))
}

export default scenario({
  about: 'One intent repeats, with a slow embedder. It is embedded once, and no call fails for the wait.',
  async run (sim) {
    const embedded: string[] = []
    const embedder: Embedder = {
      async embed (texts, { signal }) {
        embedded.push(...texts)
        return sleep(3000, texts.map(vectorOf), { signal })
      }
    }
    const provider = await sim.agent(answering('weather', 'weather.query'))
    await sim.agent(answering('hotels', 'hotel.book'))
    const caller = await sim.agent({ name: 'caller', embedder })
    const text = 'query the weather for today'
    const burst = async (): Promise<void> => {
      assert.deepEqual(new Set(await Promise.all(Array.from({ length: 50 }, async () => caller.ask(text)))), new Set([provider.id]))
    }

    await burst()
    const late = sim.events('intent:degraded').length
    assert.deepEqual(new Set(sim.events('intent:degraded').map(({ reason }) => reason)), new Set(['slow']))

    await sim.advance(10_000)
    const before = sim.now
    await burst()
    assert.ok(sim.now - before < 500, `the second burst took ${sim.now - before} ms`)
    assert.equal(sim.events('intent:degraded').length, late)
    assert.equal(embedded.filter(one => one === text).length, 1)
  }
})
