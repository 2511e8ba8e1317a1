import '../../protocols/polyfill.ts'
import { expect } from 'aegir/chai'
import { Board } from '../../bootstrap/alerts/board.ts'
import { Authority } from '../../bootstrap/authority.ts'
import { HUB_FORMAT } from '../../bootstrap/hub-format.ts'
import { Database } from '../../node/database.ts'
import { Documents } from '../../node/member/documents.ts'
import { systemPlatform } from '../../node/platform/system.ts'
import { openDocument } from '../../protocols/document.ts'
import { Events } from '../../protocols/events.ts'
import { MINUTE, MiB } from '../../protocols/limits.ts'
import { ForeignPeer } from '../fixtures/foreign-peer.ts'
import { holds, keeps, names } from '../fixtures/limits.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { until } from '../fixtures/outcomes.ts'

describe('a stated limit of a hub holds exactly, for', () => {
  const platform = systemPlatform()
  const { clock } = platform
  let database: Database
  let authority: Authority

  beforeEach(() => {
    database = Database.openOrFail(platform.storage, false, HUB_FORMAT)
    authority = new Authority(database, platform)
  })
  afterEach(() => { database.close() })

  holds('a document', 4 * MiB, 'TOO_LARGE', '4 MiB', size => {
    const signed = (body: number): Buffer => authority.document('large', 1, Buffer.alloc(body))
    openDocument(signed(size - (signed(MiB).length - MiB)), authority.trust)
  })

  holds('the documents', 256, 'OVERLOADED', '256 documents', count => {
    const documents = new Documents(database, authority.trust, clock)
    for (const name of names(count).slice(documents.names.length)) { documents.adopt(authority.document(name, 1, null)) }
  })

  keeps('the alerts', 2000, count => {
    const board = new Board(clock, new Events(), [])
    board.hold('member', names(count).map(id => ({ id, kind: 'dead-letter', message: id, tenant: 'default' })), 60 * MINUTE)
    return board.settle().length
  })
})

describe('a network', function () {
  this.timeout(120_000)
  const network = new TestNetwork()
  after(async () => network.stop())

  /** Resolves to why the latest hub refused it, if it did. */
  async function addHub (): Promise<string | undefined> {
    const peer = await ForeignPeer.start(network)
    return (await peer.enrol({ invite: await network.hub.invite({ hub: true }), name: 'hub' })).error?.message
  }

  it('takes 64 hubs, and another in place of its first', async () => {
    const first = await network.startHub()
    const second = await network.startHub({ dataDir: false, invite: await first.invite({ hub: true }) })
    second.rootKey.import(first.rootKey.export())
    await until(() => second.status().hubs.length > 0)
    for (let hubs = 2; hubs < 64; hubs++) { expect(await addHub()).to.equal(undefined) }
    expect(await addHub()).to.include('64 hubs')

    await second.retire(first.id)

    expect(await addHub()).to.equal(undefined)
    expect(await addHub()).to.include('64 hubs')
  })
})
