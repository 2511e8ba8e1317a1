import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { LOOPBACK } from '../fixtures/network.ts'
import { TestShell } from '../fixtures/shell.ts'

describe('reach policy', function () {
  this.timeout(120_000)
  let shell: TestShell

  beforeEach(() => {
    shell = new TestShell()
    writeFileSync(join(shell.home, 'closed.yaml'), 'policies:\n  - tenant: default\n    rules: []\n')
  })
  afterEach(async () => shell.stop())

  it('checks a file with no hub, and fails on a bad one with its line', async () => {
    expect(await shell.output(['policy', 'check', 'closed.yaml'])).to.include('Warning: nobody may provide')
    writeFileSync(join(shell.home, 'bad.yaml'), 'policies:\n  - tenant: default\n    rule: []\n')
    const { code, stderr } = await shell.run(['policy', 'check', 'bad.yaml'])
    expect(stderr).to.include('bad.yaml:3:')
    expect(code).to.not.equal(0)
  })

  it('starts a hub under a policy that denies everything, whose health checks still answer', async () => {
    const hub = shell.start(['hub', '--listen', LOOPBACK, '--http-port', '0', '--policy', 'closed.yaml'])
    await hub.printed(/Ready/)
    const url = /http:\S+/.exec(hub.stdout)?.[0]
    for (const path of ['healthz', 'readyz']) { expect((await fetch(`${url}/${path}`)).status).to.equal(200) }
    expect(await shell.output(['route', 'simulate', 'payment.refund'])).to.include('Policy: denied by default#default.').and.include('would fail with DENIED')
    expect((await shell.run(['call', 'payment.refund', '{}'])).stderr).to.include('default#default').and.include('give it an --invite')
  })
})
