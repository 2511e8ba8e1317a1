import { expect } from 'aegir/chai'
import { TestProcess } from '../fixtures/process.ts'

describe('the benchmark', () => {
  let bench: TestProcess
  afterEach(async () => bench.kill())

  it('measures every contender, NATS through a real nats-server', async () => {
    bench = new TestProcess('npm', ['run', '--silent', 'bench', '--', 'calls/small', '--rounds', '1', '--json'])
    const { code, stdout, stderr } = await bench.ended
    // 1 is a missed target, which on a busy machine means nothing.
    expect(code, stderr).to.be.oneOf([0, 1])
    const { results: [{ rows }] } = JSON.parse(stdout) as { results: Array<{ rows: Array<{ contender: string, min: number }> }> }
    expect(rows.map(({ contender }) => contender)).to.include.members(['agent-reach', 'nats', 'moleculer', 'grpc', 'http'])
    expect(rows.filter(({ min }) => !(min > 0))).to.deep.equal([])
  })
})
