import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { MINUTE } from '../../../protocols/limits.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import type { Task } from '../../../node/tasks/interface.ts'
import type { Workload } from '../troupe.ts'

interface Job {
  number: number
  ms: number
  line?: string
  /** Whether its first attempt fails. */
  stumbles: boolean
}

/** Tasks, ordered or not, of which some are cancelled. None is lost, each transaction counts once, and every order holds. */
const tasks: Workload = sim => {
  const { random } = sim
  const accepted: Array<{ sender: string, id: string, job: Job, cancelled: boolean }> = []
  let jobs = 0
  return {
    async setup (agent) {
      await agent.sql('CREATE TABLE IF NOT EXISTS booked (number INTEGER, line TEXT, began REAL, ended REAL)')
      // Critical, since one task may be running at five crashes.
      await agent.provide('book', { reliability: 'critical', concurrency: 2 }, async (input, ctx) => {
        const [{ number, ms, line, stumbles }, began] = [input as Job, sim.now]
        await sleep(ms)
        await ctx.transaction(tx => { tx.run('INSERT INTO booked VALUES (?, ?, ?, ?)', [number, line, began, sim.now]) })
        if (stumbles && ctx.attempt === 1) { throw new ReachError('UNAVAILABLE', 'not yet') }
        return number
      })
    },

    async act (agent) {
      await Promise.all(Array.from({ length: random.pick([1, 2, 5]) }, async () => {
        const order = random.pick([undefined, 'a', 'a', 'b'])
        const job = { number: ++jobs, ms: random.pick([1, 20, 800, 5000]), line: order && `${agent.id} ${order}`, stumbles: random.fraction() < 0.2 }
        const [task, cancelled] = [await agent.submit('book', job, { order }), random.fraction() < 0.1]
        accepted.push({ sender: agent.id, id: task.id, job, cancelled })
        if (cancelled) { await sleep(random.pick([1, 30, 1000])).then(async () => task.cancel()) }
      }))
    },

    async check (agents) {
      const opened = await Promise.all(accepted.map(async ({ sender, id }) => agents.find(agent => agent.id === sender)?.task(id))) as Task[]
      await sim.until(() => opened.every(({ state }) => ['succeeded', 'cancelled'].includes(state)), 10 * MINUTE)
      const booked = (await Promise.all(agents.map(async agent => agent.sql<{ number: number, line: string | null, began: number, ended: number }>('SELECT * FROM booked')))).flat()
      for (const [index, { job: { number }, cancelled }] of accepted.entries()) {
        const succeeded = opened[index].state === 'succeeded'
        assert.ok(succeeded ? await opened[index].result() === number : cancelled, `task ${number} has the wrong outcome`)
        assert.equal(booked.filter(row => row.number === number).length, Number(succeeded), `the transaction of task ${number}`)
      }
      for (const later of booked) {
        assert.ok(!booked.some(({ line, number, ended }) => line !== null && line === later.line && number < later.number && ended > later.began), `task ${later.number} ran out of turn`)
      }
    }
  }
}

export default tasks
