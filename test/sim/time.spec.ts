import { pbkdf2 } from 'node:crypto'
import { once } from 'node:events'
import { readFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { expect } from 'aegir/chai'
import { HOUR, MINUTE, SECOND } from '../../protocols/limits.ts'
import { answering } from '../../sim/cast.ts'
import { createSim, runScenario } from '../../sim/index.ts'
import type { Sim } from '../../sim/index.ts'
import type { AddressInfo } from 'node:net'

const realTimeout = setTimeout

describe('virtual time', () => {
  let sim: Sim
  beforeEach(() => { sim = createSim() })
  afterEach(async () => sim.stop())

  it('runs a handler\'s timers and clocks', async () => {
    const agent = await sim.agent({ name: 'clock' })
    await agent.provide('wait', async () => {
      const [date, monotonic] = [Date.now(), performance.now()]
      await sleep(MINUTE)
      await new Promise(resolve => setTimeout(resolve, MINUTE))
      await once(AbortSignal.timeout(MINUTE), 'abort')
      return [new Date().getTime() - date, performance.now() - monotonic]
    })

    expect(await agent.call('wait')).to.deep.equal([3 * MINUTE, 3 * MINUTE])
  })

  it('moves on while the test awaits a promise of its own', async () => {
    await sleep(HOUR)

    expect(sim.now).to.equal(HOUR)
  })

  it('ends a loop that spins on the clock', async () => {
    const end = Date.now() + SECOND
    while (Date.now() < end) { /* spin */ }

    expect(sim.now).to.equal(SECOND)
  })

  it('stands still during real I/O', async () => {
    const server = createServer((_, response) => realTimeout(() => response.end('slow'), 100))
    await once(server.listen(0, '127.0.0.1'), 'listening')
    const agent = await sim.agent({ name: 'reader' })
    await agent.provide('read', async () => {
      const began = sim.now
      await readFile(new URL(import.meta.url))
      await promisify(pbkdf2)('secret', 'salt', 50_000, 32, 'sha256')
      await new Promise(resolve => realTimeout(resolve, 50))
      const response = await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}`)
      return [await response.text(), sim.now - began]
    })

    const answer = await agent.call('read').finally(() => server.close().closeAllConnections())

    expect(answer).to.deep.equal(['slow', 0])
  })

  it('keeps two runs apart', async () => {
    const other = createSim()
    await Promise.all([sim, other].map(async run => {
      const agent = await run.agent(answering('twin', 'work', SECOND))
      await agent.call('work')
      await run.stop()
    }))

    expect(other.digest).to.equal(sim.digest)
  })
})

describe('a run', () => {
  it('leaves the real clock as it found it', async () => {
    const globals = (): unknown[] => [setTimeout, clearTimeout, setInterval, setImmediate, sleep, Date, performance.now, Math.random, AbortSignal.timeout, crypto.getRandomValues]
    const before = globals()
    const sim = createSim()
    expect(globals().filter(global => before.includes(global))).to.deep.equal([])

    await sim.stop()

    expect(globals()).to.have.ordered.members(before)
  })

  it('fails when it can make no progress, and says what was pending', async () => {
    const { failure } = await runScenario({
      patience: MINUTE,
      async run (sim) {
        const agent = await sim.agent(answering('frozen', 'work'))
        sim.pause(agent)
        await agent.call('work')
      }
    }, { name: 'stuck', seed: 4 })

    expect(failure?.message).to.match(/no progress.*frozen\.call\("work"\), frozen is paused.*reach sim run stuck --seed 4/s)
  })

  it('fails a loop of long advances that never ends, and allows one long advance', async () => {
    const { failure, duration } = await runScenario({
      patience: MINUTE,
      async run (sim) { for (;;) { await sim.advance(HOUR) } }
    }, { name: 'endless' })

    expect(failure?.message).to.match(/no progress.*advance\(3600000\)/)
    expect(duration).to.be.within(6 * HOUR, 7 * HOUR)
  })

  it('refuses an option that it does not know, and leaves the clock alone', () => {
    expect(() => createSim({ sead: 1 } as object)).to.throw('Did you mean "seed"?')
    expect(setTimeout).to.equal(realTimeout)
  })
})
