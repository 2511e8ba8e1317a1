import { mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { TestProcess } from '../fixtures/process.ts'

describe('the demo', function () {
  this.timeout(120_000)
  let temporary: string
  let demo: TestProcess

  beforeEach(() => {
    temporary = mkdtempSync(join(tmpdir(), 'reach-test-'))
    demo = new TestProcess(process.execPath, ['examples/demo/run.js'], { env: { TMPDIR: temporary, REACH_INVITE: 'of another network' } })
  })

  afterEach(async () => {
    await demo.kill()
    rmSync(temporary, { recursive: true })
  })

  function expectNothingLeft (): void {
    expect(() => process.kill(-Number(demo.child.pid), 0)).to.throw('ESRCH')
    expect(readdirSync(temporary)).to.deep.equal([])
  }

  it('shows calls, a stream and a failover, and leaves nothing behind', async () => {
    const printed = await demo.succeeded()
    const killed = /kill -9 \d+ \((.+)\)/.exec(printed)?.[1]
    const answered = /weather\.simulate \{.*"from":"(.+)"/.exec(printed)?.[1]

    expect(printed).to.include('Tomorrow in Beijing')
    expect([killed, answered]).to.have.members(['weather-east', 'weather-west'])
    expectNothingLeft()
  })

  it('leaves nothing behind when it is interrupted', async () => {
    await demo.printed(/A stream/)
    demo.child.kill('SIGINT')

    expect(await demo.ended).to.include({ code: 1 })
    expectNothingLeft()
  })
})
