import { multiaddr } from '@multiformats/multiaddr'
import { expect } from 'aegir/chai'
import { toEndpoint } from '../../node/stack/addresses.ts'
import { Intake } from '../../node/stack/intake.ts'
import { STRANGER_BURST, STRANGER_RATE, sourceOf } from '../../node/stack/source.ts'
import { Events } from '../../protocols/events.ts'
import { KiB, SECOND } from '../../protocols/limits.ts'
import { readInvite, writeInvite } from '../../protocols/membership/invite.ts'
import { SEED_BYTES, SigningKey } from '../../protocols/signing.ts'
import { BarePeer } from '../../sim/bare-peer.ts'
import { answering } from '../../sim/cast.ts'
import { createSim } from '../../sim/index.ts'
import { range } from '../fixtures/outcomes.ts'
import type { Hub } from '../../bootstrap/index.ts'
import type { Socket } from '../../node/platform/network.ts'
import type { Sim } from '../../sim/index.ts'
import type { MultiaddrConnection } from '@libp2p/interface'

describe('one address that floods a hub', () => {
  let sim: Sim
  let hub: Hub

  beforeEach(async () => {
    sim = createSim()
    hub = await sim.hub()
  })
  afterEach(async () => sim.stop())

  /** Resolves to a function that opens a connection to the hub, from a host of its own. */
  async function dialler (): Promise<(onClose?: () => void) => Promise<Socket>> {
    const to = toEndpoint(multiaddr(hub.addresses.findLast(address => !address.includes('/127.'))))
    const flooder = await sim.program('flooder', async ({ network }) => ({
      id: '',
      stop: async () => { sim.crash(flooder) },
      async dial (onClose = () => {}) {
        const socket = await network.connect(to, { signal: AbortSignal.timeout(SECOND) })
        socket.attach({ data () {}, drain () {}, close: onClose })
        return socket
      }
    }))
    return async onClose => flooder.dial(onClose)
  }

  async function expectOthersServed (): Promise<void> {
    const began = Date.now()
    const provider = await sim.agent(answering('provider', 'work'))
    expect(await (await sim.agent({ name: 'caller' })).call('work')).to.equal(provider.id)
    expect(Date.now() - began, 'simulated ms').to.be.below(SECOND)
  }

  it('keeps nobody else waiting with handshakes that it never finishes', async () => {
    const dial = await dialler()
    await Promise.all(range(1200).map(async () => dial()))
    await expectOthersServed()
    expect(hub.status().refusals.connections).to.be.above(0)
  })

  it('gets few of its bad invites looked at, while others enrol', async () => {
    const stranger = await BarePeer.start(sim, hub, 'stranger')
    const forged = writeInvite(readInvite(await hub.invite()), new SigningKey(Buffer.alloc(SEED_BYTES)))
    const began = Date.now()
    for (let tries = 0; tries < 1.5 * STRANGER_BURST && hub.status().refusals['stranger tries'] === undefined; tries++) { await stranger.enrol(forged, 'stranger').catch(() => {}) }
    expect(hub.status().refusals['stranger tries']).to.equal(1)
    expect(hub.status().refusals.enrolment).to.be.within(STRANGER_BURST, STRANGER_BURST + 2 + STRANGER_RATE * (Date.now() - began) / SECOND)
    await expectOthersServed()
  })

  it('is cut off once it has sent more than enrolment needs', async () => {
    const { promise: closed, resolve } = Promise.withResolvers<void>()
    const socket = await (await dialler())(resolve)
    const proposal = (name: string): Buffer => Buffer.concat([Buffer.of(name.length + 1), Buffer.from(`${name}\n`)])
    socket.write([proposal('/multistream/1.0.0'), ...range(KiB).map(() => proposal('/unknown'.repeat(15)))])
    await sim.until(() => hub.status().refusals['stranger bytes'] === 1, SECOND)
    await Promise.all([closed, sim.advance(SECOND)])
  })

  it('is told from a crowd of members behind one address, which is not slowed', async () => {
    async function admitted (areMembers: boolean): Promise<number> {
      // Time stands still, so nothing is earned by waiting.
      const intake = new Intake({ now: () => 0, monotonic: () => 0, after: () => ({ cancel () {} }) }, new Events(), Infinity)
      const started: string[] = []
      for (const peer of range(1000).map(String)) {
        const connection = Object.assign(new EventTarget(), { status: 'open', remoteAddr: multiaddr('/ip4/192.0.2.1/tcp/1') }) as unknown as MultiaddrConnection
        void intake.admit(connection).then(() => {
          started.push(peer)
          intake.finished(connection, peer)
          // Even a crowd has its share of dials that come to nothing.
          if (areMembers && started.length % 3 !== 0) { intake.welcome(peer) }
        })
      }
      await sim.advance(1)
      return started.length
    }
    expect([await admitted(true), await admitted(false)]).to.deep.equal([1000, STRANGER_BURST])
  })

  it('gains nothing by moving within its IPv6 network', () => {
    const [a, b, c] = ['2001:db8::1', '2001:db8:0:0:5::', '2001:db8:0:1::1'].map(host => sourceOf(multiaddr(`/ip6/${host}/tcp/1`)))
    expect(a).to.equal(b).and.not.equal(c)
  })
})
