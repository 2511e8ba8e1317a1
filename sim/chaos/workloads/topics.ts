import assert from 'node:assert/strict'
import { MINUTE } from '../../../protocols/limits.ts'
import type { Agent } from '../../../node/interface.ts'
import type { Workload } from '../troupe.ts'

interface Note {
  /** Names one start of its publisher. */
  run: number
  number: number
  load: Uint8Array
}

interface Run {
  number: number
  published: number
  /** The numbers that were accepted, and when. */
  accepted: Array<{ number: number, at: number }>
  subscribedAt: number
  /** By the publisher's run. */
  heard: Map<number, number[]>
  /** The publishers that it was told it had missed something of. */
  warned: Set<string>
}

/** Every agent publishes and subscribes. No message comes twice or out of order, and none is lost in silence while its publisher lives. */
const topics: Workload = sim => {
  const { random } = sim
  const runs = new Map<Agent, Run>()
  const wrong: string[] = []
  return {
    async setup (agent) {
      const run: Run = { number: runs.size, published: 0, accepted: [], subscribedAt: Infinity, heard: new Map(), warned: new Set() }
      runs.set(agent, run)
      await agent.subscribe<Note>('notes.*', ({ run: from, number, load }) => {
        const heard = run.heard.get(from) ?? []
        if (number <= (heard.at(-1) ?? 0) || load.some(byte => byte !== number % 256)) { wrong.push(`${agent.name} got ${number} of run ${from} after ${heard.join()}`) }
        run.heard.set(from, [...heard, number])
      }, { onMissed: ({ from }) => { run.warned.add(from.id) } })
      run.subscribedAt = sim.now
    },

    async act (agent) {
      const run = runs.get(agent) as Run
      await Promise.all(Array.from({ length: random.pick([1, 1, 5]) }, async () => {
        const [number, at] = [++run.published, sim.now]
        const note: Note = { run: run.number, number, load: new Uint8Array(random.pick([0, 0, 0, 100_000])).fill(number) }
        await agent[random.pick(['publish', 'publish', 'broadcast'] as const)](random.pick(['notes.a', 'notes.b']), note)
        run.accepted.push({ number, at })
      }))
    },

    async check (agents) {
      const owed = (): string[] => agents.flatMap(subscriber => agents.flatMap(publisher => {
        const [{ heard, warned, subscribedAt }, run] = [runs.get(subscriber), runs.get(publisher)] as Run[]
        const lost = run.accepted.filter(({ number, at }) => at > subscribedAt && heard.get(run.number)?.includes(number) !== true)
        return lost.length === 0 || warned.has(publisher.id) ? [] : [`${subscriber.name} lacks ${lost.map(({ number }) => number).join()} of ${publisher.name}`]
      }))
      await sim.until(() => owed().length === 0, MINUTE).catch(() => { assert.deepEqual(owed(), []) })
      assert.deepEqual((await agents[0].broadcast('notes.a', { run: -1, number: 1, load: new Uint8Array() })).confirmed, agents.map(({ name }) => name).sort())
      assert.deepEqual(wrong, [])
    }
  }
}

export default topics
