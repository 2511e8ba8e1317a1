import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { KiB, MINUTE, MiB } from '../../protocols/limits.ts'
import { ROOT, TestProcess } from '../fixtures/process.ts'
import type { FuzzReport } from '../fixtures/programs/fuzz.ts'

/** For the hub, three agents and the fuzzer together, which hold about 45 MB. */
const HEAP_MB = 128

// The program fails if a node crashes or hangs, if the heap runs out, or if another member is not served after any batch.
describe('a member that sends nonsense, under a cap on memory,', function () {
  this.timeout(10 * MINUTE)
  let program: TestProcess
  let report: FuzzReport

  before(async () => {
    program = new TestProcess(process.execPath, ['--expose-gc', `--max-old-space-size=${HEAP_MB}`, join(ROOT, 'dist/test/fixtures/programs/fuzz.js')])
    report = JSON.parse(await program.succeeded())
  })
  after(async () => program.kill())

  const named = (names: string[], start: string): string[] => names.filter(name => name.startsWith(start))

  it('harms nobody with well-formed requests to every service', () => {
    expect(named(report.served, '$')).to.have.length.above(40)
    expect(named(report.reached, '$')).to.have.members(named(report.served, '$'))
  })

  it('harms nobody with frames of any kind, in any order', () => {
    expect(report.sent.frames).to.be.above(200)
  })

  it('harms nobody with damaged bytes on any protocol', () => {
    expect(named(report.served, '/')).to.have.length.above(0)
    expect(named(report.reached, '/')).to.have.members(named(report.served, '/'))
  })

  it('makes memory grow no further once the code is warm', () => {
    const warm = report.live.slice(report.live.length / 2)
    // In a long run, compiled code and the bounded lists of spans and alerts go on filling.
    const slack = 2 * MiB + warm.length * 32 * KiB
    expect(warm[warm.length - 1] - warm[0], `bytes after each round: ${report.live.join(' ')}`).to.be.below(slack)
  })
})
