import { mkdtempSync, rmSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { blocksOf, pages } from '../docs/blocks.ts'
import { makeProject } from '../docs/project.ts'
import { Reader } from '../docs/reader.ts'
import { freePort } from '../fixtures/loopback.ts'
import { DEBIAN_PYTHON, installClient } from './python-install.ts'

describe('the docs that need other programs', () => {
  let client: string, env: Record<string, string>

  before(async () => { env = await installClient(client = mkdtempSync(join(tmpdir(), 'reach-python-'))) })
  after(() => { rmSync(client, { recursive: true }) })

  pages().filter(page => blocksOf(page, true).length > 0).forEach(page => {
    it(`work in ${page}`, async () => {
      // The default port may be a real gateway's.
      const [folder, port] = [makeProject(), String(await freePort())]
      symlinkSync(DEBIAN_PYTHON, join(folder, 'node_modules', '.bin', 'python3'))
      const reader = new Reader(folder, { ...env, REACH_GATEWAY_PORT: port, no_proxy: '127.0.0.1' })
      try {
        await reader.follow({ line: 0, language: 'sh', code: 'reach hub', background: 'Ready', expected: [] })
        for (const block of blocksOf(page, true)) { await reader.follow({ ...block, code: block.code.replaceAll(':8502', `:${port}`) }) }
      } finally {
        await reader.stop()
        rmSync(folder, { recursive: true, force: true })
      }
    })
  })
})
