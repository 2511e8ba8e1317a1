import { expect } from 'aegir/chai'
import { Traffic } from '../../../node/gateways/core/traffic.ts'

describe('a gateway\'s reused signals', () => {
  it('never abort for a request that has been answered', () => {
    const traffic = new Traffic()
    const [brief, kept] = [traffic.open(), traffic.open()]
    const [lent, own] = [brief.briefSignal, kept.signal]
    for (const request of [brief, kept]) { traffic.close(request, true) }
    const takenLate = brief.signal
    const next = [traffic.open(), traffic.open()]
    expect(next[0].briefSignal).to.equal(lent)
    for (const request of next) { traffic.close(request, false) }
    expect([own.aborted, takenLate.aborted, traffic.open().signal.aborted]).to.deep.equal([false, false, false])
  })
})
