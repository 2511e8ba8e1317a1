import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { HeldHandler } from '../fixtures/held-handler.ts'
import { TestShell } from '../fixtures/shell.ts'

const FLOW = 'steps:\n  count: { capability: count }\n  wait: { capability: hold, needs: count, input: count + input }\n'

describe('reach workflow run', function () {
  this.timeout(120_000)
  let shell: TestShell

  beforeEach(() => { shell = new TestShell() })
  afterEach(async () => shell.stop())

  it('shows steps as they go, resumes after kill -9 with no step repeated, and then starts afresh', async () => {
    await shell.startHub()
    const [worker, held] = [await shell.agent('worker'), new HeldHandler()]
    let counted = 0
    await Promise.all([worker.provide('count', () => ++counted), worker.provide('hold', held.handler)])
    writeFileSync(join(shell.home, 'flow.yaml'), FLOW)

    const killed = shell.start(['workflow', 'run', 'flow.yaml', '10', '--json'])
    await killed.printed(/"step":"count","type":"succeeded"/)
    await held.started()
    killed.child.kill('SIGKILL')
    await killed.ended
    held.release()

    const resumed = await shell.run(['workflow', 'run', 'flow.yaml', '10'])
    expect(resumed).to.include({ code: 0, stdout: '{"count":1,"wait":11}\n' })
    expect(resumed.stderr).to.include('count: done earlier')
    expect(held.runs).to.have.length(1)
    expect(await shell.output(['workflow', 'run', 'flow.yaml', '10'])).to.equal('{"count":2,"wait":12}\n')
  })

  it('refuses a bad file, with its name and line, before it looks for a network', async () => {
    writeFileSync(join(shell.home, 'flow.yaml'), FLOW.replace('needs: count', 'needs: cuont'))

    const { code, stderr } = await shell.run(['workflow', 'run', 'flow.yaml'])

    expect(code).to.not.equal(0)
    expect(stderr).to.include('flow.yaml:3: steps.wait.needs[0]: there is no step "cuont"')
  })
})
