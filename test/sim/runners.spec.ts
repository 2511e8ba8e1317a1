import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { ROOT, TestProcess } from '../fixtures/process.ts'

const TEST = `
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import 'agent-reach'
import { createSim } from 'agent-reach/sim'

let sim
beforeEach(() => { sim = createSim({ seed: 5 }) })
afterEach(async () => {
  await sim.stop()
  console.log('digest', sim.digest)
})

it('waits out a partition', async () => {
  const [caller, provider] = [await sim.agent({ name: 'caller' }), await sim.agent({ name: 'provider' })]
  const started = Promise.withResolvers()
  await provider.provide('slow', { input: { type: 'object' } }, async () => {
    started.resolve()
    return sleep(200_000, Math.random())
  })
  const result = caller.call('slow', {})
  await started.promise
  sim.partition(caller, provider)
  await new Promise(resolve => setTimeout(resolve, 5000))
  sim.heal()
  assert.equal(typeof await result, 'number')
})
`

const RUNNERS = {
  'node:test': { head: "import { afterEach, beforeEach, it } from 'node:test'", args: ['--test'] },
  Mocha: { head: '', args: [join(ROOT, 'node_modules/mocha/bin/mocha.js'), '--timeout', '100000'] },
  Vitest: { head: '', args: [join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run', '--globals', '--testTimeout', '100000'] }
}

describe('the simulator under test runners', function () {
  this.timeout(180_000)

  it(`gives one trace under ${Object.keys(RUNNERS).join(', ')}`, async () => {
    const cwd = mkdtempSync(join(tmpdir(), 'reach-test-'))
    const digests: unknown[] = []
    try {
      mkdirSync(join(cwd, 'node_modules'))
      symlinkSync(ROOT, join(cwd, 'node_modules', 'agent-reach'))
      for (const { head, args } of Object.values(RUNNERS)) {
        writeFileSync(join(cwd, 'user.test.mjs'), head + TEST)
        digests.push(/digest (\w+)/.exec(await new TestProcess(process.execPath, [...args, 'user.test.mjs'], { cwd }).succeeded())?.[1])
      }
    } finally {
      rmSync(cwd, { recursive: true })
    }

    expect(digests[0]).to.have.length(16)
    expect(new Set(digests).size).to.equal(1)
  })
})
