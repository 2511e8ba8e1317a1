import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { SECOND } from '../../protocols/limits.ts'
import { pathBetween } from '../cast.ts'
import { scenario } from '../scenario.ts'
import type { Agent } from '../../node/interface.ts'
import type { Place } from '../network/internet.ts'

const PLACES: Place[] = [{}, { nat: 'cone' }, { nat: 'symmetric' }]
const SAME_NAT: Place = { nat: 'symmetric', lan: 'office' }
const ITEMS = 150

function canBeDirect (a: Place, b: Place): boolean {
  return a.lan !== undefined || a.nat === undefined || b.nat === undefined || (a.nat === 'cone' && b.nat === 'cone')
}

async function * count (): AsyncGenerator<number> {
  for (let item = 0; item < ITEMS; item++) { yield await sleep(20, item) }
}

async function readAll (items: AsyncIterable<unknown>): Promise<void> {
  let next = 0
  for await (const item of items) { assert.equal(item, next++) }
  assert.equal(next, ITEMS)
}

export default scenario({
  about: 'Every pair of NAT kinds streams. All that can are direct within 2 s, with no item lost or repeated, and then need no relay.',
  async run (sim) {
    const hub = await sim.hub()
    sim.link({ latency: sim.random.between(1, 30) })
    for (const [index, [from, to]] of [...PLACES.flatMap(from => PLACES.map(to => [from, to])), [SAME_NAT, SAME_NAT]].entries()) {
      const [name, pair] = [`count.${index}`, `${from.nat ?? 'public'} to ${to.nat ?? 'public'}`]
      const caller = await sim.agent({ name: `caller-${index}`, ...from })
      const provider = await sim.agent({ name: `provider-${index}`, ...to, setup: async (agent: Agent) => agent.provide(name, count) })

      const reading = readAll(caller.stream(name))
      await sim.advance(2 * SECOND)
      const path = canBeDirect(from, to) ? 'direct' : 'relay'
      assert.deepEqual([pathBetween(caller, provider), pathBetween(provider, caller)], [path, path], pair)
      if (path === 'direct') { sim.partition(hub) }
      await reading
      assert.equal(sim.events('run:start', provider).length, 1, pair)
      sim.heal()
    }
  }
})
