import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { scenarioNames, shippedScenario } from '../../sim/catalogue.ts'
import { runScenario } from '../../sim/index.ts'
import { TestShell } from '../fixtures/shell.ts'

describe('reach sim', function () {
  this.timeout(120_000)
  let shell: TestShell
  beforeEach(() => { shell = new TestShell() })
  afterEach(async () => shell.stop())

  it('lists the scenarios by name', async () => {
    expect(await shell.json(['sim', 'list'])).to.deep.equal(scenarioNames()).and.include('chaos')
  })

  it('gives the same trace for a seed in a new process, and another for the next seed', async () => {
    const { digest } = await runScenario(await shippedScenario('chaos'), { name: 'chaos', seed: 12 })

    const [first, second] = await shell.json<Array<{ digest: string }>>(['sim', 'run', 'chaos', '--seed', '11', '--seeds', '2'])

    expect(second).to.deep.equal({ name: 'chaos', seed: 12, passed: true, digest })
    expect(first.digest).not.to.equal(digest)
  })

  it('exits 1 when a user\'s scenario fails, and says how to repeat it', async () => {
    writeFileSync(join(shell.home, 'my own.mjs'), 'export default async (sim, { agents }) => { if (sim.seed === 2) await new Promise(() => {}) }')

    const { code, stdout, stderr } = await shell.run(['sim', 'run', 'my own.mjs', '--seeds', '2', '--agents', '5'])

    expect(code).to.equal(1)
    expect(stdout).to.include('1 passed, 1 failed')
    expect(stderr).to.include('no progress').and.include("reach sim run 'my own.mjs' --seed 2 --agents 5")
  })

  it('reads the user\'s own files, and repeats a run that loads parts on first use', async () => {
    writeFileSync(join(shell.home, 'routing.yaml'), 'vocabulary: [double]')
    writeFileSync(join(shell.home, 'adapters.yaml'), 'adapters: []')
    writeFileSync(join(shell.home, 'flow.yaml'), 'steps:\n  only: { capability: double, input: input }\noutput: only')
    writeFileSync(join(shell.home, 'files.mjs'), `export default async sim => {
      await sim.hub({ routing: 'routing.yaml', listen: ['/ip4/0.0.0.0/tcp/8500/ws'] })
      const [runner] = await Promise.all([sim.agent({ name: 'runner', adapters: 'adapters.yaml' }), sim.agent({ name: 'worker', setup: own => own.provide('double', n => 2 * n) })])
      const [flow] = await Promise.all([runner.workflow('flow.yaml'), runner.call('double', 1)])
      if (await (await flow.run(21)).result() !== 42) throw new Error('wrong')
    }`)

    expect(await shell.json(['sim', 'run', 'files.mjs'])).to.have.nested.property('[0].passed', true)
  })

  it('lists the choices when a name or an option is wrong', async () => {
    expect((await shell.run(['sim', 'run', 'lost-replies'])).stderr).to.include('Did you mean "lost-reply"?').and.include('cut-stream')
    expect((await shell.run(['sim', 'run', '--sed', '1'])).stderr).to.include('--seeds <n>')
  })
})
