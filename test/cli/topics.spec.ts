import { expect } from 'aegir/chai'
import { Heard } from '../fixtures/heard.ts'
import { range } from '../fixtures/outcomes.ts'
import { TestShell } from '../fixtures/shell.ts'

describe('reach publish and reach subscribe', function () {
  this.timeout(120_000)
  let shell: TestShell

  beforeEach(async () => {
    shell = new TestShell()
    await shell.startHub({ http: { port: 0 } })
  })
  afterEach(async () => shell.stop())

  it('carry lines from one pipe to another', async () => {
    const lines = range(5000).map(number => `line ${number} 北京\n`).join('')
    const reader = shell.start(['subscribe', 'logs.>', '--raw', '--count', '5000'])
    await reader.printed(/Subscribed/)

    await shell.output(['publish', 'logs.app', '--raw'], { input: `\ufeff${lines.replaceAll('\n', '\r\n').trimEnd()}` })

    expect(await reader.succeeded()).to.equal(lines)
  })

  it('publishes the lines before a bad one, and names that', async () => {
    const heard = await Heard.on(await shell.agent('listener'), 'news')

    const { code, stderr } = await shell.run(['publish', 'news'], { input: '{"a":1}\r\n\n2\n{oops\n3\n' })

    expect([code, heard.data]).to.deep.equal([1, [{ a: 1 }, 2]])
    expect(stderr).to.include('line 4 of the input is not JSON')
  })

  it('prints the topic and publisher with --json, and ends well on Ctrl-C', async () => {
    const reader = shell.start(['subscribe', '*', '--json'])
    await reader.printed(/Subscribed/)
    await (await shell.agent('agency')).publish('news', { when: new Date(0) })
    await reader.printed(/1970.*\n/)

    const { code, stdout } = await reader.kill('SIGINT')

    expect(code).to.equal(0)
    expect(JSON.parse(stdout)).to.nested.include({ topic: 'news', 'from.name': 'agency', 'data.when': '1970-01-01T00:00:00.000Z' })
  })

  it('says who confirmed, and fails if anyone is missing', async () => {
    await Heard.on(await shell.agent('listener'), 'news')
    await shell.agent('deaf')

    expect(await shell.json(['publish', 'news', '1', '--confirm'])).to.deep.equal({ confirmed: ['listener'], missing: [] })
    expect(await shell.run(['publish', 'news', '1', '--all'])).to.include({ code: 1, stdout: 'listener\tconfirmed\ndeaf\tmissing\n' })
  })
})
