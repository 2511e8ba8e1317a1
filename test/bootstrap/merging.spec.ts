import { expect } from 'aegir/chai'
import fc from 'fast-check'
import { Authority } from '../../bootstrap/authority.ts'
import { Directory } from '../../bootstrap/directory.ts'
import { HUB_FORMAT } from '../../bootstrap/hub-format.ts'
import { Database } from '../../node/database.ts'
import { Cache } from '../../node/discovery/cache.ts'
import { systemPlatform } from '../../node/platform/system.ts'
import { signCard } from '../../protocols/card.ts'
import { Events } from '../../protocols/events.ts'
import { SEED_BYTES, SigningKey } from '../../protocols/signing.ts'
import { runs } from '../fixtures/arbitraries.ts'
import { range } from '../fixtures/outcomes.ts'
import type { Card } from '../../protocols/card.ts'
import type { Sighting } from '../../protocols/federation.ts'

const PRESENCES = ['online', 'suspect', 'offline'] as const

describe('cards, heard in any order and any number of times', () => {
  const platform = systemPlatform()
  const { clock } = platform
  const nothing = (): void => {}
  let database: Database
  let authority: Authority
  /** By agent, then by sequence number. Each offers one capability, named for that number. */
  let cards: Card[][]

  const heard = fc.array(fc.record({ agent: fc.nat(1), seq: fc.nat(3), turn: fc.nat(2), step: fc.nat(2) }), { minLength: 1, maxLength: 12 })
  const newest = (all: Array<{ agent: number, seq: number }>): Card[] => cards.flatMap((own, agent) => own[Math.max(...all.filter(one => one.agent === agent).map(({ seq }) => seq))] ?? [])

  before(() => {
    database = Database.openOrFail(platform.storage, false, HUB_FORMAT)
    authority = new Authority(database, platform)
    cards = range(2).map(seed => new SigningKey(Buffer.alloc(SEED_BYTES, seed))).map(key => {
      const credential = authority.issue({ id: key.id, kind: 'agent', name: 'agent', named: false, tenant: 'default', roles: [], provide: true, invite: '', vouchers: [] })
      return range(4).map(seq => signCard({ credential, seq, addresses: [], capabilities: new Map([[`v${seq}`, { name: `v${seq}` }]]), allowedTenants: [] }, key))
    })
  })
  after(() => { database.close() })

  it('leave every hub with the newest card and the latest presence, and with the same after a restart', () => {
    const open = (): Directory => new Directory({ id: authority.key.id, database, trust: authority.trust, clock, events: new Events(), changed: nothing })
    const view = ({ entries }: Directory): unknown[] => cards.flatMap(([{ id }]) => entries.get(id) ?? []).map(({ card, turn, step, presence }) => [card.id, card.seq, turn, step, presence])
    function merged (sightings: Sighting[]): unknown[] {
      database.run('DELETE FROM cards')
      const directory = open()
      for (const sighting of sightings) { directory.merge(sighting, 'another') }
      expect(view(open())).to.deep.equal(view(directory))
      return view(directory)
    }
    fc.assert(fc.property(heard, all => {
      const sightings = all.map(({ agent, seq, turn, step }) => ({ id: cards[agent][seq].id, card: cards[agent][seq].signed, seq, turn, step, hub: `hub ${turn}`, presence: PRESENCES[step], since: clock.now() }))
      const expected = newest(all).map(({ id, seq }) => {
        const [{ turn, step, presence }] = sightings.filter(sighting => sighting.id === id).sort((a, b) => b.turn - a.turn || b.step - a.step)
        return [id, seq, turn, step, presence]
      })
      expect([merged(sightings), merged([...sightings.toReversed(), ...sightings])]).to.deep.equal([expected, expected])
    }), runs(50))
  })

  it('leave a caller with each agent listed once, under what its newest card offers', () => {
    fc.assert(fc.property(heard, all => {
      const cache = new Cache({ clock, events: new Events(), tenant: () => 'default', inUse: () => true, returned: nothing, evicted: nothing })
      const rosters = range(4).map(seq => cache.addRoster('default', `v${seq}`))
      for (const { agent, seq, turn, step } of all) { cache.learn(cards[agent][seq], PRESENCES[step], turn, 'hub') }
      expect(rosters.flatMap(({ offers, capability }) => offers.map(({ id }) => `${id} ${capability}`))).to.have.members(newest(all).map(({ id, seq }) => `${id} v${seq}`))
    }), runs(200))
  })
})
