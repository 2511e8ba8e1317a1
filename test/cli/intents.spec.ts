import { createHash } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { expect } from 'aegir/chai'
import { askHub } from '../fixtures/admin-client.ts'
import { serveOnLoopback } from '../fixtures/loopback.ts'
import { nextEvent } from '../fixtures/next-event.ts'
import { ROOT } from '../fixtures/process.ts'
import { TestShell } from '../fixtures/shell.ts'
import type { Evaluation } from '../../cli/evaluate.ts'
import type { Agent } from '../../node/index.ts'
import type { IncomingMessage, ServerResponse } from 'node:http'

const TAGS = join(ROOT, 'test', 'node', 'intent', 'sets', 'tags')

/** An endpoint to which "zibble" means "frobnicate", and all other texts are unrelated. */
function embed (request: IncomingMessage, response: ServerResponse): void {
  const vectorOf = (text: string): number[] => Array.from(createHash('sha512').update(/zibble|frobnicate/i.test(text) ? 'same' : text).digest(), byte => byte - 128)
  void json(request).then(body => {
    const { model, input } = body as { model: string, input: string[] }
    if (model !== 'small' || request.headers.authorization !== 'Bearer sk-test') { return response.writeHead(401).end() }
    return response.end(JSON.stringify({ data: input.map((text, index) => ({ index, embedding: vectorOf(text) })) }))
  })
}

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

  describe('route eval, on a query that shares no word with what it means', () => {
    const EVAL = ['route', 'eval', '--catalog', 'catalog.json', '--queries', 'queries.json']

    before(() => {
      writeFileSync(join(shell.home, 'catalog.json'), JSON.stringify([{ name: 'alpha', description: 'Frobnicate' }, { name: 'omega', description: 'Quuxify' }]))
      writeFileSync(join(shell.home, 'queries.json'), JSON.stringify([{ text: 'zibble', expected: 'alpha' }]))
    })

    it('gets it wrong alone, and right with a routing file\'s alias', async () => {
      writeFileSync(join(shell.home, 'names.yaml'), 'aliases:\n  zibble: alpha\n')
      expect(await shell.json(EVAL)).to.include({ top1: 0 })
      expect(await shell.json([...EVAL, '--routing', 'names.yaml'])).to.include({ top1: 1 })
    })

    it('gets it right with an embedder, and prints no figures if that fails', async () => {
      const args = [...EVAL, '--embedder', `${await serveOnLoopback(shell, createServer().on('request', embed))}/v1`, '--model', 'small']
      expect(await shell.json(args, { env: { REACH_EMBEDDER_KEY: 'sk-test' } })).to.include({ top1: 1 })
      const { stdout, stderr } = await shell.run(args)
      expect(stdout).to.equal('')
      expect(stderr).to.match(/^UNAVAILABLE: the embedder failed: .*401/)
    })
  })

  it('names a no-break space as what is wrong with a routing file', async () => {
    for (const text of ['aliases:\n  meteo:\u00a0weather.query\n', 'vocabulary:\n  -\u00a0weather.query\n', '# ours:\u00a0\naliases:\u00a0\n  meteo: weather.query\n']) {
      writeFileSync(join(shell.home, 'pasted.yaml'), text)
      await expect(shell.hub.applyRouting(join(shell.home, 'pasted.yaml'))).to.be.rejectedWith('pasted.yaml:2: this line has a no-break space')
    }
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
    const { status, body } = await askHub(shell.hub, shell.hub.token, 'POST /routing', join(shell.home, 'routing.yaml'))
    expect([status, JSON.stringify(body).includes('must be an object')]).to.deep.equal([400, true])
  })
})
