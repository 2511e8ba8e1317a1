import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from '../fixtures/process.ts'

const LANGUAGES: Record<string, string> = { javascript: 'js', mjs: 'js', typescript: 'ts', bash: 'sh', shell: 'sh' }

/** A fenced block of a page. test/README.md says what each form means. */
export interface Block {
  line: number
  language: string
  code: string
  /** The name to save it under, in place of running it. */
  file?: string
  /** What it prints once it is ready, if it goes on running. */
  background?: string
  expected: string[]
}

export function pages (): string[] {
  return ['README.md', ...readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' }).filter(name => name.endsWith('.md')).sort().map(name => `docs/${name}`)]
}

/** Those that need Node alone, or else those that need other programs. */
export function blocksOf (page: string, needPrograms = false): Block[] {
  const text = readFileSync(join(ROOT, page), 'utf8')
  return [...text.matchAll(/^( *)```(\w*)(.*)\n([^]*?)^\1```$/gm)]
    .filter(([, , , info]) => !/skip="[^"]+"/.test(info) && /needs="[^"]+"/.test(info) === needPrograms)
    .map(({ 1: indent, 2: language, 3: info, 4: indented, index }) => {
      const code = indented.replace(new RegExp(`^${indent}`, 'gm'), '')
      return {
        line: text.slice(0, index).split('\n').length,
        language: LANGUAGES[language] ?? language,
        code,
        file: /^(?:\/\/|#) ([\w-]+\.\w+)\n/.exec(code)?.[1],
        background: /background="([^"]+)"/.exec(info)?.[1],
        expected: [...code.matchAll(/(?:\/\/|#) => (.+)/g)].map(([, expected]) => expected.trim())
      }
    })
    .filter(({ language, file }) => file !== undefined || ['js', 'ts', 'sh'].includes(language))
}

/** The scripts that a block names, if it holds npm commands and nothing else. */
export function npmScripts ({ language, code }: Block): string[] | undefined {
  const commands = code.replace(/#.*/g, '').split(/\n|&&/).map(command => command.trim()).filter(command => command !== '')
  if (language !== 'sh' || !commands.every(command => command.startsWith('npm '))) { return undefined }
  return commands.flatMap(command => /^npm run (?:-\S+ )*(\S+)/.exec(command)?.[1] ?? /^npm (test)/.exec(command)?.[1] ?? [])
}

/** A saved file that no later block names would never be run. */
export function isUnusedFile ({ file, line }: Block, page: Block[]): boolean {
  return file !== undefined && !page.some(later => later.line > line && later.code.includes(file))
}
