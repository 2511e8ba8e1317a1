import { expect } from 'aegir/chai'
import { LOOPBACK } from '../fixtures/network.ts'
import { TestShell } from '../fixtures/shell.ts'
import type { Finding } from '../../node/index.ts'

describe('reach relay and reach doctor', () => {
  let shell: TestShell

  beforeEach(async () => {
    shell = new TestShell()
    await shell.startHub({ http: { port: 0 } })
  })
  afterEach(async () => shell.stop())

  it('runs a relay that agents then reserve on, until a signal stops it', async () => {
    const relay = shell.start(['relay', '--listen', LOOPBACK], { env: { REACH_INVITE: await shell.output(['invite', '--relay']) } })
    const [, port] = await relay.printed(/tcp\/(\d+)\nReady/)

    const findings = await shell.json<Finding[]>(['doctor'])
    expect(findings.find(({ check }) => check === 'relays')?.detail).to.include(`127.0.0.1:${port} and `)
    expect(await shell.output(['agents', 'list', '--all'])).to.include('reach:cli').and.not.include('relay')
    expect(await shell.output(['status'])).to.match(/other relay\trelay, \w+, online/).and.include('agents\t0 online')
    expect((await relay.kill('SIGTERM')).code).to.equal(0)
  })

  it('says what to fix in an agent, and exits with 1', async () => {
    await shell.agent('weather', { announce: '/ip4/127.0.0.1/tcp/1' })
    const { code, stdout } = await shell.run(['doctor', 'weather'])
    expect(stdout).to.include('fail\taddresses\tit announces 127.0.0.1:1, where the hub cannot reach it\n\tfix\tCorrect its announce setting')
    expect(stdout).to.include('warn\tpath\tthrough a relay')
    expect(code).to.equal(1)
  })
})
