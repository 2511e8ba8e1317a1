import { expect } from 'aegir/chai'
import fc from 'fast-check'
import { systemPlatform } from '../../../node/platform/system.ts'
import { ENDED, stateAfter } from '../../../node/tasks/history.ts'
import { hear } from '../../../node/tasks/sending/outbox.ts'
import { SqliteDriver } from '../../../node/tasks/store/sqlite-driver.ts'
import { Store } from '../../../node/tasks/store/store.ts'
import { hasEnded } from '../../../protocols/task.ts'
import { runs } from '../../fixtures/arbitraries.ts'
import type { Sent } from '../../../node/tasks/store/records.ts'
import type { Credential } from '../../../protocols/membership/credential.ts'
import type { Entry, Report } from '../../../protocols/task.ts'

const TYPES = ['delivered', 'processing', 'progress', 'retrying', 'succeeded', 'failed', 'cancelled', 'dead', 'of a later release']

describe('a task\'s state at its sender', () => {
  const { storage, clock, random } = systemPlatform()
  let store: Store
  let tasks = 0

  const story = fc.array(fc.constantFrom(...TYPES), { maxLength: 8 }).map(types => types.map((type, at): Entry => [type, at]))
  const slices = fc.array(fc.tuple(fc.nat(8), fc.nat(8)), { maxLength: 6 })

  before(async () => {
    const memory = storage.memory()
    store = await Store.open(new SqliteDriver(memory.sqlite, clock, 'memory', () => { memory.release() }), random)
  })
  after(async () => store.close())

  /** A task that was given to `provider` in round 1, as it is stored after the reports. */
  async function hearing (reports: Array<Omit<Report, 'id'> & { by?: string }>): Promise<Sent> {
    const id = `m${++tasks}`
    const pin = { peer: 'provider', name: 'provider', store: 'provider', durable: false, movable: false, since: 0, heard: 0, offers: 1, contact: 0 }
    const task: Sent = { id, capability: 'work', traceId: '', created: 0, size: 0, state: 'routed', count: 0, tail: [], round: 1, queue: 'sent', due: 0, target: '', wanted: { tenant: 'default' }, pin }
    await store.run(function * (tx) {
      tx.outbox.put(task)
      yield * tx.outbox.save()
    })
    for (const { by = 'provider', ...report } of reports) { await store.run(tx => hear(tx, { ...report, id }, { id: by, name: 'provider', tenant: 'default' } as Credential)) }
    return await store.run(tx => tx.outbox.get(id)) as Sent
  }

  it('follows the provider\'s events once each, however its reports are lost, repeated and reordered, and never leaves success', async () => {
    await fc.assert(fc.asyncProperty(story, slices, async (entries, parts) => {
      const task = await hearing([...parts.map(([from, length]) => ({ round: 1, from, entries: entries.slice(from, from + length) })), { round: 1, from: 0, entries }])
      const success = entries.findIndex(([type]) => type === 'succeeded')
      const told = success === -1 ? entries : entries.slice(0, success + 1)
      expect([task.state, task.count]).to.deep.equal([told.reduce(stateAfter, 'routed'), told.length])
      if (task.queue === ENDED) { expect(hasEnded(task.state)).to.equal(true) }
    }), runs(100))
  })

  it('is moved by no report of another round, or from another member', async () => {
    await fc.assert(fc.asyncProperty(story, async entries => {
      expect(await hearing([{ round: 0, from: 0, entries }, { round: 2, from: 0, entries }, { round: 1, from: 0, entries, by: 'namesake' }])).to.include({ state: 'routed', count: 0 })
    }), runs(30))
  })
})
