import '../../protocols/polyfill.ts'
import { expect } from 'aegir/chai'
import { Services } from '../../node/member/services.ts'
import { systemPlatform } from '../../node/platform/system.ts'
import { Caller } from '../../protocols/call/caller.ts'
import { Events } from '../../protocols/events.ts'
import { PING } from '../../protocols/relay.ts'
import { pack } from '../../protocols/value/codec.ts'
import { failure } from '../fixtures/outcomes.ts'
import type { Route } from '../../protocols/call/call.ts'
import type { Dialer } from '../../protocols/call/redial.ts'

describe('a lane that gets no wire', () => {
  let caller: Caller
  let events: Events

  function start (open: Dialer['open']): void {
    events = new Events()
    caller = new Caller({ ...systemPlatform({}), events, epoch: 'epoch', dialer: { open, presence: () => 'unknown', hangUp () {} } })
  }

  afterEach(async () => caller.stop(0))

  it('keeps count of its calls when one\'s failure cancels another', async () => {
    start(async () => { throw new Error('no way there') })
    const controller = new AbortController()
    events.on('call:end', () => { controller.abort() })
    const route: Route = { start: call => { caller.send(call, { id: 'peer', name: 'peer' }) }, move: (call, why) => { call.fail(why) }, hasAlternative: () => false }
    const call = async (): Promise<unknown> => caller.call(() => ({ capability: 'echo', input: pack(null), route, priority: 'normal', traceId: '', flags: 0, signal: controller.signal }))

    await Promise.all([failure(call(), 'UNREACHABLE'), failure(call(), 'CANCELLED')])
    expect(caller.link('peer')?.load).to.equal(0)
  })

  it('times out one of the network\'s own requests with no advice that a user cannot take', async () => {
    start(async () => new Promise(() => {}))
    const { message } = await failure(new Services(caller).request('peer', PING, null, { timeout: 1 }), 'TIMEOUT', 'peer gave no answer')
    expect(message).not.to.include('longer timeout')
  })
})
