import { appendFileSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { MINUTE, MiB } from '../../protocols/limits.ts'
import { failure, range, until } from '../fixtures/outcomes.ts'
import { ROOT } from '../fixtures/process.ts'
import { startProgram } from '../fixtures/program.ts'
import { TestShell } from '../fixtures/shell.ts'
import { SteppedClock } from '../fixtures/stepped-clock.ts'
import type { ReplayResult } from '../../sim/replay/replay.ts'

const PROGRAM = join(ROOT, 'dist/test/fixtures/programs/recorded.js')

describe('record and replay', function () {
  this.timeout(120_000)
  let shell: TestShell
  let file: string
  let liveRuns = 0
  let failedTrace: string

  before(async () => {
    shell = new TestShell()
    file = join(shell.home, 'desk.jsonl')
    await shell.startHub()
    const clock = new SteppedClock(shell.platform.clock)
    const [upstream, caller] = [await shell.agent('upstream'), await shell.agent('caller')]
    upstream.on('run:start', () => { liveRuns++ })
    await upstream.provide('echo', input => input)
    await upstream.provide('numbers', function * (count) { yield * range(Number(count)) })
    await upstream.provide('broken', () => { throw new Error('down') })
    await startProgram(shell, 'recorded').printed(/ready/)

    await caller.call('login', { user: 'ada', password: 'hunter2' }, { metadata: { tier: 'gold', phone: '555 0100 222' } })
    failedTrace = String((await failure(caller.call('login', { user: 'mallory', password: 'letmein' }), 'HANDLER_FAILED')).details.traceId)
    await failure(caller.call('login', { user: 7 }), 'INVALID_INPUT')
    await caller.call('count')
    for (const input of [{ bytes: new Uint8Array([1, 2]), at: new Date(5), big: 2n ** 70n, nan: NaN }, { $bytes: 'not a tag' }]) { await caller.call('gather', input, { session: 'visit' }) }
    for (const capability of ['echo', 'numbers']) { await caller.call('pass', capability) }
    await failure(caller.call('relay'), 'HANDLER_FAILED', 'down')
    await (await caller.submit('job', null, { key: 'once' })).result()
    const hung = failure((await shell.agent('hasty', {}, { clock })).call('hang', null, { timeout: MINUTE }), 'TIMEOUT')
    await until(() => readFileSync(file, 'utf8').includes('"name":"hang"'))
    clock.step(MINUTE)
    await hung
    await caller.call('size', 'x'.repeat(2 * MiB))
    await caller.broadcast('news.today', 'rain')
    const lines = (type: string): number => readFileSync(file, 'utf8').split(`"type":"${type}"`).length - 1
    await until(() => readFileSync(file, 'utf8').includes('news.today') && lines('ended') === lines('received') + lines('called'))
  })
  after(async () => shell.stop())

  it('keeps every secret out of the file, which only its owner can read', () => {
    expect(readFileSync(file, 'utf8')).to.include('mallory').and.not.to.match(/hunter2|letmein|tok-12345|0100/)
    expect(statSync(file).mode & 0o777).to.equal(0o600)
  })

  it('finds the same build the same in every verb, and touches no live agent', async () => {
    const [runs, size, members] = [liveRuns, statSync(file).size, shell.hub.agents().length]

    const { replayed } = await shell.json<ReplayResult>(['replay', file, PROGRAM])

    expect(replayed.flatMap(({ differences }) => differences)).to.deep.equal([])
    expect(replayed.filter(({ skipped }) => skipped === undefined).map(({ name }) => name)).to.deep.equal(['login', 'login', 'login', 'count', 'gather', 'gather', 'pass', 'pass', 'relay', 'job', 'hang', 'news.today'])
    expect(replayed.find(({ name }) => name === 'size')?.skipped).to.include('left a value out')
    expect([liveRuns, statSync(file).size, shell.hub.agents().length]).to.deep.equal([runs, size, members])
  })

  it('shows where a changed build differs, and exits 1', async () => {
    const { code, stdout } = await shell.run(['replay', file, PROGRAM, '--json'], { env: { BUILD: 'changed' } })

    const found = (JSON.parse(stdout) as ReplayResult).replayed.flatMap(({ name, differences }) => differences.map(({ at }) => `${name}: ${at}`))
    expect(found).to.deep.equal(['login: result.total', 'count: stream "numbers".input', 'news.today: error', 'news.today: result', 'news.today: call "other"', 'news.today: call "echo"'])
    expect(code).to.equal(1)
  })

  it('replays one trace, from a file whose last line a crash cut short', async () => {
    const cut = join(shell.home, 'cut.jsonl')
    writeFileSync(cut, `\ufeff${readFileSync(file, 'utf8').replaceAll('\n', '\r\n')}`)
    appendFileSync(cut, '{"type":"received","id":"a')

    const { stdout, stderr } = await shell.run(['replay', cut, PROGRAM, '--trace', failedTrace, '--since', '1h'])

    expect(stdout).to.equal('1 same, 0 different, 0 skipped\n')
    expect(stderr).to.include('1 of the recording\'s lines could not be read')
  })

  it('says why when the range is empty, the file is no recording, or the program is elsewhere', async () => {
    const said = await Promise.all([[file, PROGRAM, '--until', '2001-01-01'], [PROGRAM], [file]].map(async args => (await shell.run(['replay', ...args])).stderr))
    expect(said[0]).to.include('It holds 13 calls and messages')
    expect(said[1]).to.include('is not a recording')
    expect(said[2]).to.include('Name the module that makes the agent')
  })

  it('still says of a recorded generator that it streams', async () => {
    const found = await (await shell.agent('seeker')).find('count')
    expect(found.map(({ streams }) => streams)).to.deep.equal([true])
  })

  it('loses only the line that a full disk cut short', async () => {
    const [torn, { storage }] = [join(shell.home, 'torn.jsonl'), shell.platform]
    const append: typeof storage.append = (path, text) => {
      if (path !== torn || !text.includes('too much')) { return storage.append(path, text) }
      storage.append(path, text.slice(0, 10))
      throw new Error('no space left on device')
    }
    const agent = await shell.agent('cramped', { record: torn }, { storage: { ...storage, append } })
    await agent.publish('news', 'too much')

    const lines = readFileSync(torn, 'utf8').trim().split('\n')
    expect(lines[1]).to.have.length(10)
    expect(JSON.parse(String(lines.at(-1)))).to.include({ type: 'ended' })
  })

  it('keeps a recording within its size', async () => {
    const small = join(shell.home, 'small.jsonl')
    const agent = await shell.agent('busy', { record: { file: small, maxBytes: 16 * MiB } })
    await agent.provide('take', () => {})
    for (const number of range(40)) { await agent.call('take', { number, bytes: new Uint8Array(MiB / 4) }) }

    expect(statSync(small).size + statSync(`${small}.1`).size).to.be.within(8 * MiB, 16 * MiB)
    expect(readFileSync(small, 'utf8')).to.match(/^\{"type":"start"/).and.to.include('"number":39')
  })
})
