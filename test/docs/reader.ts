import { writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { expect } from 'aegir/chai'
import ts from 'typescript'
import { LOOPBACK } from '../fixtures/network.ts'
import { TestProcess } from '../fixtures/process.ts'
import type { Block } from './blocks.ts'

/** Follows a page as its reader would, in a folder where `agent-reach` is installed. */
export class Reader {
  private readonly started: TestProcess[] = []
  private readonly env: Record<string, string>

  constructor (private readonly folder: string, env: Record<string, string> = {}) {
    this.env = {
      PATH: [join(folder, 'node_modules', '.bin'), process.env.PATH].join(delimiter),
      REACH_HOME: join(folder, 'state'),
      REACH_LISTEN: LOOPBACK,
      REACH_HTTP_PORT: '0',
      NO_COLOR: '1',
      FORCE_COLOR: '0',
      // Were `reach` missing, npx would fetch a stranger's package of that name.
      npm_config_offline: 'true',
      npm_config_update_notifier: 'false',
      ...env
    }
  }

  async follow (block: Block): Promise<void> {
    if (block.file !== undefined) {
      writeFileSync(join(this.folder, block.file), block.code)
      return
    }
    const running = this.start(block)
    if (block.background === undefined) {
      await running.succeeded()
    } else {
      await running.printed(new RegExp(block.background.replace(/[^\w ]/g, '\\$&')))
    }
    for (const text of block.expected) { expect(running.stdout + running.stderr).to.include(text) }
  }

  async stop (): Promise<void> {
    await Promise.all(this.started.map(async running => running.kill()))
  }

  private start ({ language, code, line }: Block): TestProcess {
    const file = join(this.folder, `line-${line}.${language === 'sh' ? 'sh' : 'mjs'}`)
    writeFileSync(file, language === 'ts' ? ts.transpile(code, { target: ts.ScriptTarget.ES2023, module: ts.ModuleKind.ESNext }) : code)
    const [command, ...args] = language === 'sh' ? ['bash', '-euo', 'pipefail', file] : [process.execPath, file]
    const running = new TestProcess(command, args, { cwd: this.folder, env: this.env, input: '' })
    this.started.push(running)
    return running
  }
}
