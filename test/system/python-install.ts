import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT, TestProcess } from '../fixtures/process.ts'

export const CLIENT = join(ROOT, 'clients', 'python')
/** Debian's packages serve this one alone. */
export const DEBIAN_PYTHON = '/usr/bin/python3'

/** Installs the client with pip, offline, and resolves to the variables that make Python find it. */
export async function installClient (folder: string): Promise<Record<string, string>> {
  const [source, target] = [join(folder, 'source'), join(folder, 'installed')]
  // A build leaves files behind.
  cpSync(CLIENT, source, { recursive: true })
  await new TestProcess(DEBIAN_PYTHON, ['-m', 'pip', 'install', '--no-index', '--no-build-isolation', '--no-deps', '--target', target, source]).succeeded()
  return { PYTHONPATH: target, PYTHONUNBUFFERED: '1' }
}
