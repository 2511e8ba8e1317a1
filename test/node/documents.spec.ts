import { randomBytes } from 'node:crypto'
import { expect } from 'aegir/chai'
import { Database } from '../../node/database.ts'
import { AGENT_FORMAT } from '../../node/identity/identity.ts'
import { openIdentity } from '../../node/identity/open-identity.ts'
import { Documents } from '../../node/member/documents.ts'
import { DOCUMENT } from '../../protocols/document.ts'
import { CERTIFICATE, networkOf } from '../../protocols/membership/credential.ts'
import { Trust } from '../../protocols/membership/trust.ts'
import { SEED_BYTES, SigningKey } from '../../protocols/signing.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { nextEvent } from '../fixtures/next-event.ts'
import { until } from '../fixtures/outcomes.ts'
import type { ReachHub } from '../../bootstrap/hub.ts'

const newKey = (): SigningKey => new SigningKey(randomBytes(SEED_BYTES))

describe('the network\'s documents', () => {
  let network: TestNetwork

  beforeEach(() => { network = new TestNetwork() })
  afterEach(async () => network.stop())

  /** What a stopped agent has on its disk. */
  function stored (name: string): unknown {
    const identity = openIdentity({ name }, network.platform)
    identity.close()
    return identity.documents.get('rules')?.body
  }

  it('are pushed to running agents, and kept across their restarts', async () => {
    const hub = await network.startHub() as ReachHub
    const agent = await network.agent('planner')
    const pushed = nextEvent(agent, 'document', { name: 'rules' })
    await hub.publishDocument('rules', { allow: ['a'] })
    expect((await pushed).hub).to.equal(hub.id)
    await agent.stop()
    expect(stored('planner')).to.deep.equal({ allow: ['a'] })
  })

  it('are in force on an agent by the time that it has started, though the hub restarted', async () => {
    const first = await network.startHub() as ReachHub
    await first.publishDocument('rules', 1)
    await first.publishDocument('rules', 2)
    await first.stop()
    await network.startHub()
    await (await network.agent('planner')).stop()
    expect(stored('planner')).to.equal(2)
  })

  it('are caught up from a peer, with the hub dead', async () => {
    const hub = await network.startHub() as ReachHub
    const weather = await network.agent('weather')
    await weather.provide('weather.query', () => 'clear')
    await until(() => hub.status().dhtServers.includes(weather.id))
    await (await network.agent('planner')).stop()
    await hub.publishDocument('rules', 'new')
    await hub.stop()

    const planner = await network.agent('planner', { invite: undefined })
    await Promise.all([planner.call('weather.query'), nextEvent(planner, 'document', { name: 'rules' })])
    await planner.stop()
    expect(stored('planner')).to.equal('new')
  })

  describe('on one member', () => {
    const root = newKey()
    const [low, high] = [newKey(), newKey()].sort((a, b) => a.id < b.id ? -1 : 1)
    const sign = (hub: SigningKey, counter: number, body: string, by = root): Buffer => DOCUMENT.sign({ name: 'rules', counter, body, certificate: CERTIFICATE.sign({ hub: hub.id }, by) }, hub)
    let documents: Documents

    beforeEach(() => {
      const database = Database.openOrFail(network.platform.storage, false, AGENT_FORMAT)
      network.onStop(() => { database.close() })
      documents = new Documents(database, new Trust(networkOf(root.id), network.platform.clock), network.platform.clock)
    })

    it('go by counter, then hub id, and never back', () => {
      const seen: unknown[] = []
      documents.adopt(sign(high, 1, 'first'))
      documents.follow('rules', ({ body }) => seen.push(body))
      for (const signed of [sign(low, 2, 'second'), sign(high, 1, 'first'), sign(high, 2, 'third'), sign(low, 2, 'second')]) { documents.adopt(signed) }
      expect(seen).to.deep.equal(['first', 'second', 'third'])
    })

    it('count only when a hub of the network signed them', () => {
      expect(() => documents.adopt(sign(low, 9, 'forged', newKey()))).to.throw('not a hub of this network')
      expect(documents.get('rules')).to.equal(undefined)
    })
  })
})
