import { mkdirSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { ROOT } from '../fixtures/process.ts'
import { REACH } from '../fixtures/shell.ts'

/** A project with this package, and all that this package's own development has, installed. */
export function makeProject (): string {
  const folder = mkdtempSync(join(tmpdir(), 'reach-docs-'))
  const modules = join(folder, 'node_modules')
  mkdirSync(join(modules, '.bin'), { recursive: true })
  for (const name of readdirSync(join(ROOT, 'node_modules')).filter(name => !name.startsWith('.'))) { symlinkSync(join(ROOT, 'node_modules', name), join(modules, name)) }
  symlinkSync(ROOT, join(modules, 'agent-reach'))
  writeFileSync(join(modules, '.bin', 'reach'), `#!/bin/sh\nexec "${process.execPath}" "${REACH}" "$@"\n`, { mode: 0o755 })
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }')
  return folder
}
