import { once } from 'node:events'
import { expect } from 'aegir/chai'
import { z } from 'zod'
import { TestProcess } from '../fixtures/process.ts'
import { REACH, TestShell } from '../fixtures/shell.ts'
import type { Agent, CallerInfo } from '../../node/index.ts'
import type { ProcessOptions } from '../fixtures/process.ts'

describe('reach call', function () {
  this.timeout(120_000)
  let shell: TestShell
  let provider: Agent

  const whoAmI = async (args: string[] = [], options?: ProcessOptions): Promise<CallerInfo> => shell.json(['call', 'who', ...args], options)

  beforeEach(async () => {
    shell = new TestShell()
    await shell.startHub({ http: { port: 0 } })
    provider = await shell.agent('provider')
    await provider.provide('echo', input => input)
    await provider.provide('who', (_, ctx) => ctx.caller)
  })
  afterEach(async () => shell.stop())

  it('takes its input from an argument or standard input, and does not wait on a silent one', async () => {
    expect(await shell.output(['call', 'echo', '{"城市":[1,null],"__proto__":2}'])).to.equal('{"城市":[1,null],"__proto__":2}\n')
    expect(await shell.output(['call', 'echo'], { input: '\ufeff{\r\n"a": 1\r\n}\r\n' })).to.equal('{"a":1}\n')
    const exact = '["\\"90071992547409930",9007199254740991,0.30000000000000004,1e+300]'
    expect(await shell.output(['call', 'echo', exact])).to.equal(`${exact}\n`)
    expect(await shell.output(['call', 'echo'])).to.equal('null\n')
  })

  it('prints what JSON lacks as strings, and bytes as they are with --raw', async () => {
    await provider.provide('rich', () => ({ bytes: Buffer.from('hi'), plain: Uint8Array.of(255), when: new Date(0), big: 2n ** 70n, nan: NaN }))
    await provider.provide('bytes', function * () { yield * [Buffer.from('a\0'), 'b\n'] })

    expect(await shell.json(['call', 'rich'])).to.deep.equal({ bytes: 'aGk=', plain: '/w==', when: '1970-01-01T00:00:00.000Z', big: '1180591620717411303424', nan: 'NaN' })
    expect(await shell.output(['call', 'bytes', '--stream', '--raw'])).to.equal('a\0b\n')
  })

  it('passes its flags on to the call', async () => {
    const other = await shell.agent('other')
    await provider.provide('context', { attributes: { gpus: 1 } }, () => 'the wrong provider')
    await other.provide('context', { attributes: { gpus: 2 } }, (_, { session, metadata, progress }) => {
      progress({ done: 1 })
      return { session: session?.id, metadata }
    })

    expect(await shell.run(['call', 'context', '--where', 'gpus=2', '--session', 's1', '--metadata', 'user=ann', '--priority', 'bulk', '--progress']))
      .to.include({ stdout: '{"session":"s1","metadata":{"user":"ann"}}\n', stderr: '{"done":1}\n' })
    expect((await shell.run(['call', 'echo', '--to', 'other'])).stderr).to.match(/^NO_PROVIDER: no provider of "echo" is named "other"/)
  })

  it('fails with one line that has a code and no stack', async () => {
    await provider.provide('strict', { input: z.object({ city: z.string() }) }, () => 1)
    await provider.provide('never', async (_, { signal }) => once(signal, 'abort'))
    await provider.provide('rude', () => { throw new Error('\x1b[2Jwiped\nDENIED: forged') })
    const failures: Array<[string[], RegExp]> = [
      [['ecoh'], /^NO_PROVIDER: .*Did you mean "echo"/],
      [['echo', '{city}'], /^INVALID_INPUT: the input is not JSON/],
      [['echo', '{"id":9007199254740993}'], /^INVALID_INPUT: .*9007199254740993.* as a string/],
      [['echo', '--metadata', 'id=[-1e999]'], /^INVALID_INPUT: .*-1e999/],
      [['strict', '{}'], /^INVALID_INPUT: .*input\.city/],
      [['never', '--timeout', '200ms'], /^TIMEOUT: /],
      [['rude'], /^HANDLER_FAILED: .*\\u001b\[2Jwiped/]
    ]
    for (const [args, message] of failures) {
      const { code, stdout, stderr } = await shell.run(['call', ...args])
      expect({ code, stdout }).to.deep.equal({ code: 1, stdout: '' })
      expect(stderr).to.match(message).and.match(/^.*\n$/)
    }
  })

  it('prints a stream as it arrives, and fails if it is cut', async () => {
    const { promise: seen, resolve } = Promise.withResolvers<void>()
    await provider.provide('cut', async function * () {
      yield 'first'
      await seen
      throw new Error('no more')
    })
    const call = shell.start(['call', 'cut', '--stream'])
    await call.printed(/"first"\n/)
    resolve()

    expect(await call.ended).to.include({ code: 1, stdout: '"first"\n' })
  })

  it('ends quietly when its reader goes away, and cancels the handler', async () => {
    const { promise: cancelled, resolve } = Promise.withResolvers<void>()
    await provider.provide('endless', function * (_, { signal }) {
      signal.addEventListener('abort', () => { resolve() })
      while (true) { yield 'more' }
    })
    const pipeline = new TestProcess('bash', ['-o', 'pipefail', '-c', 'echo 1 | "$0" "$1" call endless --stream | head -1', process.execPath, REACH], { env: { REACH_HOME: shell.home } })
    shell.onStop(async () => pipeline.kill())

    expect(await pipeline.ended).to.include({ code: 0, stdout: '"more"\n', stderr: '' })
    await cancelled
  })

  it('cancels the handler on SIGINT, and exits with 130', async () => {
    const { promise: cancelled, resolve } = Promise.withResolvers<void>()
    await provider.provide('slow', async (_, { signal, progress }) => {
      progress('started')
      await once(signal, 'abort')
      resolve()
    })
    const call = shell.start(['call', 'slow', '--progress'])
    await call.printed(/started/)

    expect(await call.kill('SIGINT')).to.include({ code: 130, stdout: '' })
    await cancelled
  })

  it('is the same member each time, and commands that run at once keep theirs too', async () => {
    const AT_ONCE = 3
    let waiting: Array<() => void> = []
    await provider.provide('meet', async (_, { caller }) => {
      await new Promise<void>(resolve => {
        if (waiting.push(resolve) < AT_ONCE) { return }
        for (const release of waiting) { release() }
        waiting = []
      })
      return caller.id
    })
    const together = async (): Promise<string[]> => Promise.all(Array.from({ length: AT_ONCE }, async () => shell.json<string>(['call', 'meet'])))

    const ids = await together()
    expect(new Set(ids).size).to.equal(AT_ONCE)
    expect(await together()).to.have.members(ids)
    expect((await whoAmI()).id).to.be.oneOf(ids)
    expect(shell.hub.status().members).to.equal(1 + AT_ONCE)
  })

  it('keeps working after a revocation closes the local invite, its own included', async () => {
    await shell.agent('neighbour', { invite: undefined })
    await shell.hub.revoke('neighbour')
    const { id } = await whoAmI()
    await shell.hub.revoke(id)

    expect((await whoAmI()).id).to.not.equal(id)
  })

  it('spends no invite that is meant for an agent, unless it is typed', async () => {
    const invite = await shell.hub.invite({ name: 'cli', uses: 1 })

    expect(await whoAmI([], { env: { REACH_INVITE: invite } })).to.include({ name: 'reach:cli' })
    expect((await shell.run(['call', 'who'], shell.elsewhere({ REACH_INVITE: invite }))).stderr).to.match(/^INVALID_CONFIG: .*pass it as --invite/)
    const first = await whoAmI(['--invite', invite], shell.elsewhere())
    expect(await whoAmI(['--invite', invite], shell.elsewhere())).to.include({ name: 'cli', id: first.id })
  })

  it('joins from elsewhere by an invite, under a name that it admits', async () => {
    const REACH_INVITE = await shell.hub.invite({ name: 'ops-*', roles: ['auditor'] })
    expect(await whoAmI([], shell.elsewhere({ REACH_INVITE }))).to.deep.include({ name: 'ops-cli', roles: ['auditor'] })
  })

  it('joins any tenant by the token, as the same member until that is revoked', async () => {
    const billing = await shell.agent('billing', { invite: await shell.hub.invite({ tenant: 'acme' }) })
    await billing.provide('who', (_, ctx) => ctx.caller)
    const inAcme = async (): Promise<CallerInfo> => whoAmI(['--tenant', 'acme'], shell.elsewhere({ REACH_URL: shell.hub.url, REACH_TOKEN: shell.hub.token }))

    const { id } = await inAcme()
    expect(await inAcme()).to.include({ id, tenant: 'acme' })
    await shell.hub.revoke(id)
    expect((await inAcme()).id).to.not.equal(id)
  })
})
