import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { ReachError } from '../protocols/reach-error.ts'
import type { Sim, SimAgentOptions } from './interface.ts'
import type { Hub } from '../bootstrap/interface.ts'
import type { Agent } from '../node/interface.ts'

/** Starts `count` agents side by side. */
export async function crowd (sim: Sim, count: number, options: (index: number) => SimAgentOptions): Promise<Agent[]> {
  return Promise.all(Array.from({ length: count }, async (_, index) => sim.agent(options(index))))
}

/** Starts a network of `count` hubs. The first holds its root key. */
export async function hubs (sim: Sim, count: number): Promise<Hub[]> {
  const all = [await sim.hub()]
  while (all.length < count) { all.push(await sim.hub({ invite: await all[0].invite({ hub: true }) })) }
  return all
}

/** An agent whose `capability` answers with the agent's id, after `ms`. It provides it again after a restart. */
export function answering (name: string, capability: string, ms = 0): SimAgentOptions {
  return { name, setup: async agent => agent.provide(capability, async () => ms === 0 ? agent.id : sleep(ms, agent.id)) }
}

/** The error that `work` must fail with. */
export async function failureOf (work: Promise<unknown>): Promise<ReachError> {
  const error = await work.then(() => assert.fail('it should have failed'), (err: unknown) => err)
  if (error instanceof ReachError) { return error }
  throw error
}

/** `ok`, or the code that a call failed with. */
export async function outcomeOf (work: Promise<unknown>): Promise<string> {
  return work.then(() => 'ok', (err: unknown) => {
    if (err instanceof ReachError) { return err.code }
    throw err
  })
}

/** The path that `from` has to `to`, if it is connected. */
export function pathBetween (from: Agent, to: Agent): string | undefined {
  return from.peers().find(({ id }) => id === to.id)?.path
}
