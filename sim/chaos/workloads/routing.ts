import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { MINUTE } from '../../../protocols/limits.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import { outage } from '../../traffic.ts'
import type { Agent } from '../../../node/interface.ts'
import type { Workload } from '../troupe.ts'

interface Job {
  number: number
  /** How many of its runs fail, and ask for another. */
  failures: number
}

const parityOf = (name: string): number => Number(name.at(-1)) % 2

/** Filters, sessions, retries, rates, ratings and fan-outs. A job is retried only when it asks to be, and no filter is ever bent. */
const routing: Workload = sim => {
  const { random } = sim
  const runs = new Map<number, number>()
  const done: number[] = []
  let jobs = 0

  const fanOut = async (agent: Agent, parity: number): Promise<void> => {
    const seen: string[] = []
    for await (const { provider, ok, value } of agent.fanout('whoami', null, { where: { parity }, concurrency: 2, timeout: 3000, first: random.pick([1, Infinity]) })) {
      assert.ok(!seen.includes(provider.id) && parityOf(provider.name) === parity, `${provider.name} should not have been called`)
      if (ok) { assert.equal(value, provider.id) }
      seen.push(provider.id)
    }
  }

  const work = async (agent: Agent, parity: number): Promise<void> => {
    const job: Job = { number: ++jobs, failures: random.pick([0, 0, 1, 3, 9]) }
    const options = { ...random.pick([{ where: `parity == ${parity} && load < 100` }, { version: `^${parity + 1}` }]), session: random.pick([undefined, 'a', 'b']) }
    try {
      const { id, name } = await agent.call('job', job, options) as Pick<Agent, 'id' | 'name'>
      assert.equal(parityOf(name), parity)
      if (id !== agent.id) { await agent.rate('job', id, random.pick([1, 5])) }
    } catch (err) {
      const isExcused = err instanceof ReachError && (['RATE_LIMITED', 'VERSION_MISMATCH'].includes(err.code) || (err.code === 'HANDLER_FAILED' && job.failures > 0))
      if (!isExcused) { throw err }
    }
  }

  return {
    async setup (agent) {
      const parity = parityOf(agent.name)
      await agent.provide('whoami', { attributes: { parity } }, async () => sleep(random.pick([1, 500]), agent.id))
      await agent.provide('job', { attributes: { parity }, version: `${parity + 1}.0.0`, weight: parity + 1, rate: 2, queue: 2 }, async given => {
        const { number, failures } = given as Job
        const run = (runs.get(number) ?? 0) + 1
        runs.set(number, run)
        if (run <= failures) { throw outage() }
        done.push(number)
        return sleep(random.pick([1, 800]), { id: agent.id, name: agent.name })
      })
    },

    act: async agent => random.pick([work, work, fanOut])(agent, random.pick([0, 1])),

    async check (agents) {
      assert.deepEqual(done, [...new Set(done)], 'a job was done twice')
      assert.deepEqual([...runs].filter(([, count]) => count > 5), [], 'a job was tried more than five times')
      // No breaker stays open for longer.
      await sim.advance(MINUTE / 2)
      for (const [index, caller] of agents.entries()) { await caller.call('job', { number: ++jobs, failures: 0 }, { to: agents[(index + 1) % agents.length].id }) }
    }
  }
}

export default routing
