import { expect } from 'aegir/chai'
import { inTurn } from '../fixtures/fleet.ts'
import { TestShell } from '../fixtures/shell.ts'
import type { CachedCapability, Explanation } from '../../node/index.ts'

describe('reach route', function () {
  this.timeout(120_000)
  let shell: TestShell
  let runs = 0

  before(async () => {
    shell = new TestShell()
    await shell.startHub({ http: { port: 0 } })
    const [good, bad, planner] = await Promise.all(['good', 'bad', 'planner'].map(async name => shell.agent(name)))
    await good.provide('sql', { attributes: { database: 'mysql' }, version: '2.0.0' }, () => ++runs)
    await bad.provide('sql', { attributes: { database: 'oracle' }, breaker: { cooldown: 3_600_000 } }, () => { throw new Error('down') })
    await inTurn(5, async () => planner.call('sql', null, { to: 'bad' }).catch(() => {}))
    await planner.call('sql')
  })
  after(async () => shell.stop())

  it('simulates a call as a live agent would make it, and runs no handler', async () => {
    const before = runs
    expect(await shell.output(['route', 'simulate', 'sql', '--caller', 'planner'])).to.match(/dropped: its breaker is open/).and.match(/Choice: good .* Expected latency: [\d.]+m?s/)
    const { candidates, choice } = await shell.json<Explanation>(['route', 'simulate', 'sql', '--where', 'database != "mysql"'])
    expect([choice?.name, candidates.find(({ kept }) => !kept)?.reason]).to.deep.equal(['bad', 'where: the expression is false'])
    expect(await shell.output(['route', 'simulate', 'sql', '--caller', 'planner', '--provider-version', '^3'])).to.include('would fail with VERSION_MISMATCH')
    expect(runs).to.equal(before)
  })

  it('shows an agent\'s cache, with sources, ages and breakers', async () => {
    const [{ capability, providers }] = await shell.json<CachedCapability[]>(['route', 'inspect', 'planner'])
    expect(capability).to.equal('sql')
    expect(providers.map(({ name, source, breaker, age }) => [name, source, breaker, age > 0]).sort()).to.deep.equal([['bad', 'hub', 'open', true], ['good', 'hub', 'closed', true]])
    expect((await shell.run(['route', 'inspect', 'planer'])).stderr).to.include('Did you mean "planner"?')
  })
})
