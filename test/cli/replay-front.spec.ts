import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { ROOT } from '../fixtures/process.ts'
import { startProgram } from '../fixtures/program.ts'
import { TestShell } from '../fixtures/shell.ts'
import { Upstream } from '../fixtures/upstream.ts'
import type { ReplayResult } from '../../sim/replay/replay.ts'

const PROGRAM = join(ROOT, 'dist/test/fixtures/programs/recorded-front.js')

describe('recording an agent with workflows, gateways and an upstream', function () {
  this.timeout(120_000)
  let shell: TestShell
  let file: string
  let env: Record<string, string>
  let token: string
  let payments = 0

  before(async () => {
    shell = new TestShell()
    file = join(shell.home, 'front.jsonl')
    await shell.startHub()
    const [back, caller] = [await shell.agent('back'), await shell.agent('caller')]
    await back.provide('echo', input => input)
    await back.provide('broken', () => { throw new Error('down') })
    env = { UPSTREAM: (await Upstream.start(shell, (_, response) => { response.end(String(++payments)) })).url }
    const [, url, printed] = await startProgram(shell, 'recorded-front', env).printed(/(\S+) (\S+) ready/)
    token = printed

    const input = { user: 'ada', password: 'hunter2' }
    await (await caller.submit('flow', input)).result()
    for (const capability of ['start', 'look', 'pay']) { await caller.call(capability, input) }
    const reply = await fetch(`${url}/v1/call/echo`, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: '{"from": "the door", "phone": 4155550100, "to": 4155550100}' })
    expect(await reply.json()).to.include({ phone: 4155550100 })
  })
  after(async () => shell.stop())

  it('holds the steps and the gateway\'s calls, and none of their secrets', () => {
    expect(readFileSync(file, 'utf8')).to.include('"verb":"submit","name":"broken"').and.include('the door').and.not.include(token).and.not.match(/hunter2|4155550100/)
  })

  it('answers the steps from the recording, and reaches neither the network nor the upstream', async () => {
    const members = shell.hub.status().members

    const { replayed } = await shell.json<ReplayResult>(['replay', file, PROGRAM], { env })

    expect(replayed.map(({ name, skipped, differences }) => [name, skipped !== undefined, differences])).to.deep.equal([['flow', false, []], ['start', false, []], ['look', false, []], ['pay', true, []]])
    expect([shell.hub.status().members, payments]).to.deep.equal([members, 1])
  })

  it('times a step out again whose timer had fired early', async () => {
    const early = join(shell.home, 'early.jsonl')
    const lines = readFileSync(file, 'utf8').trim().split('\n').map(line => JSON.parse(line) as { at: number, aborted?: true })
    expect(lines.filter(({ aborted }) => aborted)).to.have.length(2)
    writeFileSync(early, lines.map(line => `${JSON.stringify(line.aborted === true ? { ...line, at: 0 } : line)}\n`).join(''))

    const { replayed } = await shell.json<ReplayResult>(['replay', early, PROGRAM], { env })

    expect(replayed.flatMap(({ differences }) => differences)).to.deep.equal([])
  })

  it('shows the input of a step, or of a generator\'s task, that has changed', async () => {
    const { stdout } = await shell.run(['replay', file, PROGRAM, '--json'], { env: { ...env, BUILD: 'changed' } })

    const found = (JSON.parse(stdout) as ReplayResult).replayed.flatMap(({ name, differences }) => differences.map(({ at }) => `${name}: ${at}`))
    expect(found).to.deep.equal(['flow: submit "echo".input.build', 'start: submit "echo".input.build', 'look: submit "echo".input'])
  })
})
