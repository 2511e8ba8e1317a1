import { expect } from 'aegir/chai'
import { askHub } from '../fixtures/admin-client.ts'
import { CONTROL, RUDE, SPELLED, beRude } from '../fixtures/rude-network.ts'
import { TestShell } from '../fixtures/shell.ts'

describe('reach console', () => {
  it('prints a login link for a hub that wrote none to its log', async () => {
    const shell = new TestShell()
    try {
      const hub = await shell.spawnHub()
      const [url, code] = (await shell.output(['console'])).trim().split('/#login=')
      expect(await askHub({ url }, code, 'POST /session')).to.include({ status: 201 })

      const { stdout, stderr } = await hub.kill('SIGTERM')
      expect(stdout + stderr).to.include('reach console').and.not.match(/login=|reacht_/)
    } finally {
      await shell.stop()
    }
  })
})

describe('HTML and terminal escapes, in the CLI', () => {
  let shell: TestShell

  before(async () => {
    shell = new TestShell()
    await shell.startHub({ http: { port: 0 } })
  })
  after(async () => shell.stop())

  it('are refused in every name', async () => {
    await expect(shell.agent(RUDE)).to.eventually.be.rejectedWith('name')
    await expect(shell.hub.invite({ tenant: RUDE })).to.eventually.be.rejectedWith('tenant')
    await expect((await shell.agent('plain')).provide(RUDE, () => 1)).to.eventually.be.rejectedWith('name')
  })

  it('stay text in descriptions, schemas, errors, traces and tasks', async () => {
    const { traceId, task } = await beRude(shell)
    for (const args of [['capabilities', 'get', 'rude.echo'], ['trace', traceId], ['tasks', 'show', task]]) {
      expect(await shell.output(args), args[0]).to.include(SPELLED).and.not.match(CONTROL)
    }
  })
})
