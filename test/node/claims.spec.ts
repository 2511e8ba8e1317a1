import { expect } from 'aegir/chai'
import { createSim } from '../../sim/index.ts'
import { failure, range } from '../fixtures/outcomes.ts'
import type { ReachError } from '../../node/index.ts'

describe('a claim to a name', () => {
  let sim: ReturnType<typeof createSim>
  const never = (): void => { expect.fail('a claim was lost') }

  beforeEach(() => { sim = createSim() })
  afterEach(async () => sim.stop())

  it('goes to one kind, and to all of its replicas, however closely they start', async () => {
    sim.link({ latency: 20, jitter: 15 })
    const agents = await Promise.all(range(4).map(async at => sim.agent({ name: `agent-${at}` })))
    const { random } = sim
    for (const round of range(12)) {
      const outcomes = await Promise.allSettled(agents.map(async (agent, at) => {
        await new Promise(resolve => setTimeout(resolve, random.between(0, 15 * round)))
        await agent.claim(never).add([`search${round}`, `fetch${round}`], [`kind-${at % 2}`])
      }))
      expect(outcomes.map(({ status }) => status[0]).join('')).to.be.oneOf(['frfr', 'rfrf'])
    }
  })

  it('is all or nothing, and ends with its removal or its agent', async () => {
    const [first, second, third] = await Promise.all(['first', 'second', 'third'].map(async name => sim.agent({ name })))
    const [held, wanted] = [first.claim(never), second.claim(never)]
    await held.add(['search'], ['a'])
    expect((await failure(wanted.add(['fetch', 'search'], ['b']), 'INVALID_CONFIG', '"first"')).details.taken).to.deep.equal(['search'])
    await failure(first.claim(never).add(['search'], ['a']), 'INVALID_CONFIG')
    await third.claim(never).add(['fetch'], ['c'])
    await held.remove(['search'])
    await third.stop()
    await wanted.add(['fetch', 'search'], ['b'])
  })

  it('is given up by the later of two that were won on either side of a partition', async () => {
    const [early, late] = await Promise.all(['early', 'late'].map(async name => sim.agent({ name })))
    const lost: ReachError[] = []
    await early.claim(never).add(['search'], ['a'])
    sim.partition(early)
    await sim.advance(120_000)
    await late.claim(error => { lost.push(error) }).add(['search'], ['b'])
    sim.heal()
    await sim.until(() => lost.length > 0, 120_000)
    expect(lost.map(({ details }) => details)).to.deep.equal([{ taken: ['search'], holder: 'early' }])
  })

  it('counts only if the policy lets its agent provide the name, and even where no rival may call it', async () => {
    await sim.hub({ policy: { policies: [{ tenant: 'default', rules: [{ action: 'allow', role: 'tools', provide: 'search' }] }] } })
    const [squatter, first, second] = await Promise.all(['squatter', 'tools-1', 'tools-2'].map(async name => sim.agent({ name, roles: [name.split('-')[0]] })))
    await squatter.claim(() => {}).add(['search'], ['a'])
    await first.claim(never).add(['search'], ['b'])
    await failure(second.claim(never).add(['search'], ['c']), 'INVALID_CONFIG', '"tools-1"')
  })

  it('takes as many names as a card holds', async () => {
    const [first, second, third] = await Promise.all(['first', 'second', 'third'].map(async name => sim.agent({ name })))
    const names = range(1000).map(at => `tool-${at}`)
    await Promise.all([first, second].map(async agent => agent.claim(never).add(names, ['a'])))
    expect((await failure(third.claim(never).add(names, ['b']), 'INVALID_CONFIG', '999 more')).details.taken).to.deep.equal(names)
  })

  it('holds with no hub', async () => {
    const hub = await sim.hub()
    const [first, second] = await Promise.all(['first', 'second', 'third'].map(async name => sim.agent({ name })))
    await first.claim(never).add(['search'], ['a'])
    await sim.advance(10_000)
    sim.crash(hub)
    await sim.advance(10_000)
    await failure(second.claim(never).add(['search'], ['b']), 'INVALID_CONFIG', '"first"')
  })
})
