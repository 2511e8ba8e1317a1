import { outcomeOf } from './cast.ts'
import type { Sim } from './interface.ts'

/** Starts a call every `gap` milliseconds for `ms`, whatever became of the last, and resolves to each one's outcome. */
export async function steadily (sim: Sim, { ms, gap }: { ms: number, gap: number }, call: (index: number) => Promise<unknown>): Promise<string[]> {
  const calls: Array<Promise<string>> = []
  for (let index = 0; index * gap < ms; index++) {
    calls.push(outcomeOf(call(index)))
    await sim.advance(gap)
  }
  return Promise.all(calls)
}

/** What a handler throws when something that it depends on is down. */
export function outage (): Error {
  return Object.assign(new Error('the database is down'), { retryable: true })
}
