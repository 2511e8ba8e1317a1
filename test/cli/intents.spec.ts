import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { nextEvent } from '../fixtures/next-event.ts'
import { ROOT } from '../fixtures/process.ts'
import { TestShell } from '../fixtures/shell.ts'
import type { Evaluation } from '../../cli/evaluate.ts'
import type { Agent } from '../../node/index.ts'

const TAGS = join(ROOT, 'test', 'node', 'intent', 'sets', 'tags')

describe('intents on the command line', function () {
  this.timeout(120_000)
  let shell: TestShell
  let planner: Agent
  let runs = 0

  before(async () => {
    shell = new TestShell()
    await shell.startHub({ http: { port: 0 } })
    const provider = await shell.agent('forecaster')
    await provider.provide('weather.query', { description: 'Weather forecast for a city' }, input => ({ input, run: ++runs }))
    planner = await shell.agent('planner', { aliases: { 'the usual': 'weather.query' } })
  })
  after(async () => shell.stop())

  it('asks, and calls nothing when it is not sure', async () => {
    expect(await shell.json(['ask', 'forecast for tomorrow', '{"city":"Rome"}'])).to.deep.equal({ input: { city: 'Rome' }, run: 1 })
    const { code, stderr } = await shell.run(['ask', 'forecast for tomorrow', '--threshold', '1'])
    expect(code).to.not.equal(0)
    expect(stderr).to.match(/^LOW_CONFIDENCE: .* may mean "weather.query"/)
    expect(runs).to.equal(1)
  })

  it('simulates a text as a live agent would match it, and runs no handler', async () => {
    const before = runs
    expect(await shell.output(['route', 'simulate', 'the usual', '--caller', 'planner'])).to.include('weather.query\t1.00').and.include('Choice: forecaster')
    expect(await shell.output(['route', 'simulate', 'delete_weather'])).to.include('would fail with NO_PROVIDER')
    expect(runs).to.equal(before)
  })

  it('sweeps the thresholds over a catalog and its queries', async () => {
    const { queries, top1, sweep } = await shell.json<Evaluation>(['route', 'eval', '--catalog', join(TAGS, 'catalog.json'), '--queries', join(TAGS, 'queries.json')])
    expect(top1).to.equal(1)
    expect(sweep.find(({ threshold }) => threshold === 0.7)).to.include({ wrong: 0, coverage: 1 })
    expect(new Set(sweep.map(({ right, wrong, abstained }) => right + wrong + abstained))).to.deep.equal(new Set([queries]))
    expect((await shell.run(['route', 'eval', '--catalog', join(TAGS, 'queries.json'), '--queries', join(TAGS, 'queries.json')])).stderr).to.include('queries.json: [0].name')
  })

  it('applies a routing file, whose adapters reach running agents, and shows one that can be applied again', async () => {
    writeFileSync(join(shell.home, 'routing.yaml'), 'adapters:\n  - capability: weather.query\n    input: { city: input.town }\n')
    await Promise.all([nextEvent(planner, 'document', { name: 'routing' }), shell.output(['route', 'apply', 'routing.yaml'])])
    const applied = shell.hub.routing()
    writeFileSync(join(shell.home, 'shown.yaml'), await shell.output(['route', 'show']))
    await shell.hub.applyRouting(join(shell.home, 'shown.yaml'))
    expect(shell.hub.routing()).to.deep.equal(applied)
    expect(await planner.call('weather.query', { town: 'Oslo' })).to.deep.include({ input: { city: 'Oslo' } })

    writeFileSync(join(shell.home, 'bad.yaml'), 'adapters:\n  - capability: weather.query\n    input:\n      city: input.town +\n')
    expect((await shell.run(['route', 'apply', 'bad.yaml'])).stderr).to.include('bad.yaml:4: adapters[0].input.city')
  })

  it('takes no path over HTTP, which would read a file on the hub\'s host', async () => {
    const { url, token } = shell.hub
    const response = await fetch(`${url}/api/v1/routing`, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(join(shell.home, 'routing.yaml')) })
    expect([response.status, (await response.text()).includes('must be an object')]).to.deep.equal([400, true])
  })
})
