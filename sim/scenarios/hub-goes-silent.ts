import assert from 'node:assert/strict'
import { HEARTBEAT, LEASE, SECOND } from '../../protocols/limits.ts'
import { answering, crowd, hubs } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A hub freezes, and one of its agents dies meanwhile. A lookup moves on within 2 s, and only the dead agent is expired.',
  agents: 6,
  async run (sim, size) {
    const [frozen, other] = await hubs(sim, 2)
    const invite = await frozen.invite({ uses: size.agents + 2 })
    const [caller, doomed, ...providers] = await crowd(sim, size.agents + 2, index => ({ ...answering(`agent-${index}`, `work.${index}`), invite }))

    sim.pause(frozen)
    sim.crash(doomed)
    const askedAt = sim.now
    assert.equal(await caller.call('work.2'), providers[0].id)
    await sim.until(() => other.status().joined > 0, askedAt + 2 * SECOND - sim.now)
    await sim.advance(2 * HEARTBEAT + LEASE + 10 * SECOND)
    assert.equal(other.status().joined, providers.length + 1)

    sim.resume(frozen)
    await sim.until(() => frozen.status().agents.online === providers.length + 1 && frozen.status().joined > 0, 2 * HEARTBEAT)
    assert.deepEqual(new Set(sim.events('member', other).filter(({ state }) => state === 'offline' || state === 'suspect').map(({ id }) => id)), new Set([doomed.id]))
  }
})
