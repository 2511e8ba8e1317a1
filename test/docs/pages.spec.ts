import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect } from 'aegir/chai'
import ts from 'typescript'
import { ROOT } from '../fixtures/process.ts'
import { blocksOf, isUnusedFile, npmScripts, pages } from './blocks.ts'
import { makeProject } from './project.ts'
import { Reader } from './reader.ts'

const { scripts } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')) as { scripts: object }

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
