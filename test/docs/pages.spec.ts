import { existsSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { expect } from 'aegir/chai'
import ts from 'typescript'
import { ROOT } from '../fixtures/process.ts'
import { REACH } from '../fixtures/shell.ts'
import { blocksOf, isUnusedFile, npmScripts, pages } from './blocks.ts'
import { Reader } from './reader.ts'

const { scripts } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')) as { scripts: object }

/** A project with this package, and all that this package's own development has, installed. */
function makeProject (): string {
  const folder = mkdtempSync(join(tmpdir(), 'reach-docs-'))
  const modules = join(folder, 'node_modules')
  mkdirSync(join(modules, '.bin'), { recursive: true })
  for (const name of readdirSync(join(ROOT, 'node_modules')).filter(name => !name.startsWith('.'))) { symlinkSync(join(ROOT, 'node_modules', name), join(modules, name)) }
  symlinkSync(ROOT, join(modules, 'agent-reach'))
  writeFileSync(join(modules, '.bin', 'reach'), `#!/bin/sh\nexec "${process.execPath}" "${REACH}" "$@"\n`, { mode: 0o755 })
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }')
  return folder
}

describe('the docs', function () {
  this.timeout(120_000)

  for (const page of pages()) {
    const blocks = blocksOf(page)
    if (blocks.length === 0) { continue }

    describe(page, () => {
      let folder: string
      let reader: Reader

      before(async () => {
        folder = makeProject()
        reader = new Reader(folder)
        if (blocks.some(({ code, background }) => background !== undefined && /\breach hub\b/.test(code))) { return }
        await reader.follow({ line: 0, language: 'sh', code: 'reach hub', background: 'Ready', expected: [] })
      })

      after(async () => {
        await reader.stop()
        rmSync(folder, { recursive: true, force: true })
      })

      blocks.forEach(block => {
        it(`has working ${block.language} at line ${block.line}`, async () => {
          const named = npmScripts(block)
          if (named !== undefined) {
            expect(Object.keys(scripts)).to.include.members(named)
            return
          }
          expect(isUnusedFile(block, blocks), `no later block uses ${block.file}`).to.equal(false)
          await reader.follow(block)
        })
      })
    })
  }

  it('has TypeScript that passes a strict check', () => {
    const folder = makeProject()
    try {
      const files = pages().flatMap(page => blocksOf(page).filter(({ language }) => language === 'ts').map(({ line, code }) => {
        const file = join(folder, `${page.replaceAll('/', '-')}-${line}.ts`)
        writeFileSync(file, code)
        return file
      }))
      const options = { strict: true, skipLibCheck: true, noEmit: true, target: ts.ScriptTarget.ESNext, module: ts.ModuleKind.NodeNext, types: ['node'] }
      const problems = ts.getPreEmitDiagnostics(ts.createProgram(files, options))
      expect(problems.map(({ file, messageText }) => `${file?.fileName}: ${ts.flattenDiagnosticMessageText(messageText, '\n')}`)).to.deep.equal([])
    } finally {
      rmSync(folder, { recursive: true })
    }
  })

  it('links only to files that exist', () => {
    const links = pages().flatMap(page => (
      [...readFileSync(join(ROOT, page), 'utf8').matchAll(/\]\(([\w./-]+)(?:#[^)]*)?\)/g)].map(([, target]) => ({ page, target }))
    ))
    expect(links).to.not.be.empty()
    expect(links.filter(({ page, target }) => !existsSync(join(ROOT, dirname(page), target)))).to.deep.equal([])
  })
})
