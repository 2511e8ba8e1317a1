import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'aegir/chai'
import { HOUR, LEASE, SECOND } from '../../protocols/limits.ts'
import { answering, crowd } from '../../sim/cast.ts'
import { runScenario } from '../../sim/run.ts'
import { Simulation } from '../../sim/simulation.ts'
import { World } from '../../sim/world.ts'
import type { Hub } from '../../bootstrap/index.ts'
import type { Agent } from '../../node/index.ts'
import type { Life } from '../../sim/life.ts'
import type { TraceEntry } from '../../sim/trace.ts'

describe('the invariants', () => {
  let world: World
  let sim: Simulation
  let agent: Agent
  let life: Life
  let run: TraceEntry<'run:start'>
  let end: TraceEntry<'call:end'>

  // The product keeps them all, so each test makes an agent report or do what a broken one would.
  beforeEach(async () => {
    sim = new Simulation(world = new World({ seed: 3, patience: HOUR, repeat: 'this command' }))
    agent = await sim.agent({ name: 'agent', setup: async own => own.provide('work', { concurrency: 1, queue: 1 }, () => 1) })
    await agent.call('work')
    life = world.lives[1]
    run = sim.events('run:start')[0]
    end = sim.events('call:end')[0]
  })

  const breaches: Record<string, () => unknown> = {
    'settled twice': () => { world.record('call:end', end, life) },
    'never settled': () => { world.record('call:start', { ...end, call: 99 }, life) },
    'ran one call to "work" twice': () => { world.record('run:start', run, life) },
    'whom no hub enrolled': () => { world.record('run:start', { ...run, run: 'new', caller: { ...run.caller, name: 'admin' } }, life) },
    'of the closed tenant "other"': async () => {
      const { id, name, tenant } = await sim.agent({ name: 'outsider', tenant: 'other' })
      world.record('run:start', { ...run, run: 'new', caller: { id, name, tenant } }, life)
    },
    'who was revoked': async () => {
      const { id, name, tenant } = await sim.agent({ name: 'dismissed' })
      await (world.lives[0].handle as Hub).revoke(id)
      await sim.advance(LEASE + SECOND)
      sim.cut(agent)
      await sim.until(() => sim.events('hub', agent).filter(({ connected }) => connected).length > 1)
      world.record('run:start', { ...run, run: 'new', caller: { id, name, tenant } }, life)
    },
    'against the policy that it holds': async () => {
      await (world.lives[0].handle as Hub).applyPolicy({ policies: [{ tenant: 'default', rules: [{ action: 'allow', provide: '*' }] }] })
      world.record('run:start', { ...run, run: 'new' }, life)
    },
    'went back to an older policy': async () => {
      await (world.lives[0].handle as Hub).applyPolicy({ policies: [] })
      world.record('policy', { counter: 1, hub: '', tenants: [], rules: 0 }, life)
    },
    'whose rate is 1 in 1000 ms': async () => {
      await agent.provide('paced', { rate: 1 }, () => 1)
      await agent.call('paced')
      world.record('run:start', { ...run, capability: 'paced', run: 'new' }, life)
    },
    'whose queue is 256': async () => {
      await agent.provide('paced', { rate: 1 }, () => 1)
      world.record('queued', { capability: 'paced', waiting: 257 }, life)
    },
    'whose concurrency is 1': () => { for (const key of ['one', 'two']) { world.record('run:start', { ...run, run: key }, life) } },
    'whose queue is 1': () => { world.record('queued', { capability: 'work', waiting: 2 }, life) },
    'no bound counted it': () => { world.record('call:moved', { ...end, error: 'OVERLOADED' }, life) },
    'without "lost", which it provides': () => life.provided.set('lost', {}),
    'as offline, though it is running': async () => {
      life.kill()
      await sim.advance(10)
    },
    'left a timer': () => life.process.after(HOUR, () => {}),
    'left a socket': async () => world.internet.networkOf({ host: life.node.host, process: life.process, traffic: life.traffic }).listen({ host: '127.0.0.1', port: 0 }, () => {})
  }

  Object.entries(breaches).forEach(([complaint, breach]) => {
    it(`fail a run with: ${complaint}`, async () => {
      await breach()

      const message = await sim.stop().then(() => 'passed', (err: Error) => err.message)

      expect(message).to.include('broken invariant').and.include(complaint).and.include('Seed 3. Repeat it with: this command')
    })
  })

  it('hold each provider to its own limits, though replicas share their options', async () => {
    const limits = { concurrency: 1, rate: 1 }
    const replicas = await crowd(sim, 2, () => ({ name: 'replica', setup: async own => own.provide('shared', limits, async () => sleep(SECOND, own.id)) }))

    const answers = await Promise.all(replicas.map(async ({ id }) => agent.call('shared', null, { to: id }))).finally(async () => sim.stop())

    expect(answers).to.deep.equal(replicas.map(({ id }) => id))
  })

  it('let what still waits for a withdrawn capability run beside its successor', async () => {
    const provide = async (): Promise<unknown> => agent.provide('swapped', { concurrency: 1, rate: 1 }, async () => sleep(SECOND, 'done'))
    await provide()
    const early = [agent.call('swapped'), agent.call('swapped')]
    await sim.until(() => sim.events('queued').length > 0)
    await agent.withdraw('swapped')
    await provide()
    await sim.advance(SECOND / 2)

    const answers = await Promise.all([...early, agent.call('swapped')]).finally(async () => sim.stop())

    expect(answers).to.deep.equal(['done', 'done', 'done'])
  })

  it('fail a scenario whose trace differs from run to run', async () => {
    await sim.stop()
    let runs = 0

    const { failure } = await runScenario({ async run (sim) { await sim.agent(answering(`run-${++runs}`, 'work')) } }, { name: 'fickle', twice: true })

    expect(failure?.message).to.match(/the same seed gives the same trace.*run-1.*run-2/)
  })
})
