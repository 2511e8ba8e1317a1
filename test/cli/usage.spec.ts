import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { TestShell } from '../fixtures/shell.ts'

describe('reach', function () {
  this.timeout(120_000)
  let shell: TestShell

  beforeEach(() => { shell = new TestShell() })
  afterEach(async () => shell.stop())

  it('loads no package but commander to answer --help', async () => {
    const log = join(shell.home, 'loaded')
    const asModule = (code: string): string => `data:text/javascript,${encodeURIComponent(code)}`
    const hook = asModule(`import { appendFileSync } from 'node:fs'
      export function load (url, context, next) { appendFileSync(${JSON.stringify(log)}, url + '\\n'); return next(url, context) }`)
    const NODE_OPTIONS = `--import=${asModule(`import { register } from 'node:module'; register(${JSON.stringify(hook)})`)}`

    expect(await shell.output(['--help'], { env: { NODE_OPTIONS } })).to.include('call a capability')
    expect([...new Set(readFileSync(log, 'utf8').match(/(?<=node_modules\/)[^/]+/g))]).to.deep.equal(['commander'])
  })

  it('exits with 2 on wrong usage, and suggests what was meant', async () => {
    const mistakes: Array<[string[], RegExp]> = [
      [['stauts'], /^INVALID_CONFIG: unknown command 'stauts'.*Did you mean status/],
      [['call', 'x', '--timeuot', '1s'], /^INVALID_CONFIG: .*Did you mean --timeout/],
      [['call'], /^INVALID_CONFIG: missing required argument 'capability'/],
      [['status', '--config', 'absent.yaml'], /^INVALID_CONFIG: cannot read the settings file absent.yaml/],
      [['--config', 'absent.yaml', 'status'], /^INVALID_CONFIG: cannot read/],
      [[], /^Usage: reach/]
    ]
    for (const [args, message] of mistakes) {
      const { code, stdout, stderr } = await shell.run(args)
      expect({ code, stdout }).to.deep.equal({ code: 2, stdout: '' })
      expect(stderr).to.match(message)
    }
  })
})
