import { expect } from 'aegir/chai'
import { TestProcess } from '../fixtures/process.ts'

describe('the support desk example', function () {
  this.timeout(120_000)

  it('tracks a parcel, refunds an order through a handoff and a workflow, and tells the order book', async () => {
    const printed = await new TestProcess(process.execPath, ['examples/support-desk/run.js']).succeeded()

    for (const text of [
      'Which order is this about?',
      'Order 1042 is delivered. NorthPost says: left with a neighbour.',
      'handed off: desk > refunds',
      'You get a voucher for €52',
      'collects the two cups',
      'refunds announces orders.1042.refunded',
      'Order 1042 is refunded.',
      'Order 1043 is on its way, so I cannot refund it.',
      '"because":"The teapot is cracked. I want a refund."'
    ]) { expect(printed).to.include(text) }
  })
})
