import { mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { askHub } from '../fixtures/admin-client.ts'
import { TestProcess } from '../fixtures/process.ts'
import type { Traffic } from '../../bootstrap/telemetry/interface.ts'

describe('the demo', function () {
  this.timeout(120_000)
  let temporary: string
  let demo: TestProcess

  function start (...args: string[]): void {
    temporary = mkdtempSync(join(tmpdir(), 'reach-test-'))
    demo = new TestProcess(process.execPath, ['examples/demo/run.js', ...args], { env: { TMPDIR: temporary, REACH_INVITE: 'of another network' } })
  }

  afterEach(async () => {
    await demo.kill()
    rmSync(temporary, { recursive: true })
  })

  function expectNothingLeft (): void {
    expect(() => process.kill(-Number(demo.child.pid), 0)).to.throw('ESRCH')
    expect(readdirSync(temporary)).to.deep.equal([])
  }

  it('shows calls, a stream and a failover, and leaves nothing behind', async () => {
    start()
    const printed = await demo.succeeded()
    const killed = /kill -9 \d+ \((.+)\)/.exec(printed)?.[1]
    const answered = /weather\.simulate \{.*"from":"(.+)"/.exec(printed)?.[1]

    expect(printed).to.include('Tomorrow in Beijing')
    expect([killed, answered]).to.have.members(['weather-east', 'weather-west'])
    expectNothingLeft()
  })

  it('stays up with a login link and traffic, direct and relayed, until Ctrl-C', async () => {
    start('--stay')
    const [, url, code] = await demo.printed(/(http:\S+)\/#login=(\S+)[^]*Ctrl-C/)
    const { body: { token } } = await askHub<{ token: string }>({ url }, code, 'POST /session')
    const { body: { flows } } = await askHub<Traffic>({ url }, token, 'GET /traffic')
    expect(flows.map(({ from, to, path }) => `${from.name} ${to.name} ${path}`)).to.include('web planner direct').and.include('booking payments relay')

    expect(await demo.kill('SIGINT')).to.include({ code: 0 })
    expectNothingLeft()
  })

  it('leaves nothing behind when it is interrupted', async () => {
    start()
    await demo.printed(/A stream/)
    demo.child.kill('SIGINT')

    expect(await demo.ended).to.include({ code: 1 })
    expectNothingLeft()
  })
})
