import { expect } from 'aegir/chai'
import { LOOPBACK } from '../fixtures/network.ts'
import { TestProcess } from '../fixtures/process.ts'
import { REACH, TestShell } from '../fixtures/shell.ts'

describe('reach, on a real terminal', () => {
  let shell: TestShell

  function type (command: string): TestProcess {
    const terminal = new TestProcess('script', ['--quiet', '--return', '--command', `exec "${process.execPath}" "${REACH}" ${command}`, '/dev/null'], { env: { REACH_HOME: shell.home } })
    shell.onStop(async () => terminal.kill())
    return terminal
  }

  beforeEach(() => { shell = new TestShell() })
  afterEach(async () => shell.stop())

  it('greets with an invite and a login link that work, and what to type next, and stops on Ctrl-C', async () => {
    const hub = type(`hub --listen ${LOOPBACK} --http-port 0`)
    const [, invite] = await hub.printed(/REACH_INVITE=(\S+)\s[^]*reach agents list/)
    const [, url, code] = await hub.printed(/(http:\S+)\/#login=(\S+)\s/)
    expect(await fetch(`${url}/api/v1/session`, { method: 'POST', headers: { authorization: `Bearer ${code}` } })).to.have.property('status', 201)
    expect(await shell.agent('newcomer', { invite })).to.include({ tenant: 'default' })

    hub.child.stdin.write('\x03')
    await hub.succeeded()
  })

  it('aligns tables under headings, and lets no escape through even with --raw', async () => {
    await shell.startHub({ http: { port: 0 } })
    const agent = await shell.agent('weather')
    await agent.provide('天气预报', { description: 'Wide letters' }, () => 1)
    await agent.provide('rude', () => 'one\n\x1b[2Jtwo')

    expect((await type('capabilities list').succeeded()).split('\r\n')).to.deep.equal([
      'NAME      TENANT   PROVIDERS  DESCRIPTION',
      'rude      default  1',
      '天气预报  default  1          Wide letters',
      ''
    ])
    expect(await type('call rude --raw').succeeded()).to.equal('one\r\n\\u001b[2Jtwo\r\n')
  })
})
