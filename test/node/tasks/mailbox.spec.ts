import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { z } from 'zod'
import { HUB_FORMAT } from '../../../bootstrap/hub-format.ts'
import { Mailbox } from '../../../bootstrap/mailbox.ts'
import { Database, blob } from '../../../node/database.ts'
import { Events } from '../../../protocols/events.ts'
import { DAY, KiB } from '../../../protocols/limits.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { failure, range, until } from '../../fixtures/outcomes.ts'
import { SteppedClock } from '../../fixtures/stepped-clock.ts'
import type { Agent } from '../../../node/index.ts'

const storedLetter = z.object({ number: z.number(), recipient: z.string(), sealed: blob })

describe('the mailbox', () => {
  let network: TestNetwork
  let ran: unknown[]

  const startDesk = async (name = 'desk'): Promise<Agent> => {
    const desk = await network.agent(name)
    await desk.provide('shout', text => {
      ran.push(text)
      return String(text).toUpperCase()
    })
    return desk
  }

  /** Restarts the hub, after `change` has been at its letters. */
  async function meddle (change: (database: Database, letters: Array<z.output<typeof storedLetter>>) => void): Promise<void> {
    await network.hub.stop()
    const database = Database.openOrFail(network.platform.storage, join(network.home, 'hub'), HUB_FORMAT)
    change(database, database.all(storedLetter, 'SELECT * FROM letters JOIN letter_bodies USING (number) ORDER BY number'))
    database.close()
    await network.startHub()
  }

  beforeEach(async () => {
    network = new TestNetwork()
    ran = []
    await network.startHub()
    await (await startDesk()).stop()
  })
  afterEach(async () => network.stop())

  it('carries tasks, in order, and their results between agents that are never online together, unread by the hub', async () => {
    const texts = range(100).map(n => `a secret ${n}`)
    const hubHolds = (text: string): boolean => readdirSync(join(network.home, 'hub')).filter(file => file.startsWith('state')).some(file => readFileSync(join(network.home, 'hub', file)).includes(text))
    const shop = await network.agent('shop')
    const tasks = await Promise.all(texts.map(async text => shop.submit('shout', text, { order: 'a' })))
    await shop.stop()
    const desk = await startDesk()
    await until(() => ran.length === texts.length)
    await desk.stop()
    const again = await network.agent('shop')

    expect(await Promise.all(tasks.map(async ({ id }) => (await again.task(id)).result()))).to.deep.equal(texts.map(text => text.toUpperCase()))
    expect(ran).to.deep.equal(texts)
    expect([hubHolds(tasks[0].id), hubHolds('a secret'), hubHolds('A SECRET')]).to.deep.equal([true, false, false])
  })

  it('takes an uncollected letter back for a provider that is online, or on cancel', async () => {
    const shop = await network.agent('shop')
    const [kept, dropped] = [await shop.submit('shout', 'kept'), await shop.submit('shout', 'dropped')]
    await until(() => dropped.state === 'routed')
    await dropped.cancel()
    await failure(dropped.result(), 'CANCELLED')
    await startDesk('other')
    expect(await kept.result()).to.equal('KEPT')

    const desk = await startDesk()
    await (await shop.submit('shout', 'last', { to: 'desk' })).result()
    expect(ran).to.deep.equal(['kept', 'last'])
    expect(await desk.tasks.list()).to.have.length(1)
  })

  it('refuses and counts a letter that a hub has altered or plays again, and still runs each task once', async () => {
    const shop = await network.agent('shop')
    const tasks = [await shop.submit('shout', 'altered'), await shop.submit('shout', 'replayed')]
    await shop.stop()
    await meddle((database, letters) => {
      letters[0].sealed[100] ^= 1
      database.run('UPDATE letter_bodies SET sealed = ? WHERE number = ?', letters[0].sealed, letters[0].number)
      new Mailbox(database, network.platform.clock, new Events()).deposit(shop.id, letters[1].recipient, [{ slot: 'again', sealed: letters[1].sealed }])
    })
    const desk = await startDesk()
    await until(() => ran.length === 1)

    expect(desk.stats().refusals).to.deep.equal({ letter: 1, 'repeated letter': 1 })
    const again = await network.agent('shop')
    await Promise.all(tasks.map(async ({ id }) => (await again.task(id)).result()))
    expect(ran).to.deep.equal(['replayed', 'altered'])
  })

  it('session-reordered: runs ordered tasks that arrive shuffled in their order, and another key meanwhile', async () => {
    const shop = await network.agent('shop')
    const tasks = await Promise.all(['a0', 'a1', 'a2', 'a3', 'b0'].map(async text => shop.submit('shout', text, { order: text[0] })))
    await shop.stop()
    await meddle((database, letters) => {
      for (const [place, from] of [2, 0, 3, 1, 4].entries()) { database.run('UPDATE letter_bodies SET sealed = ? WHERE number = ?', letters[from].sealed, letters[place].number) }
    })
    await startDesk()
    await until(() => ran.includes('b0') && ran.includes('a1'))
    expect(ran).to.have.length(3)
    const again = await network.agent('shop')
    await (await again.task(tasks[3].id)).result()

    expect(ran.filter(text => text !== 'b0')).to.deep.equal(['a0', 'a1', 'a2', 'a3'])
  })

  it('turns letters away when a member\'s share is full, keeps those that it has, and drops them after 3 days', () => {
    const [clock, events, database] = [new SteppedClock(network.platform.clock), new Events(), Database.openOrFail(network.platform.storage, false, HUB_FORMAT)]
    const mailbox = new Mailbox(database, clock, events, 10 * KiB)
    const letter = (slot: string): Array<{ slot: string, sealed: Buffer }> => [{ slot, sealed: Buffer.alloc(4 * KiB, slot) }]
    for (const slot of ['a', 'b', 'b', 'a']) { mailbox.deposit('ann', 'bob', letter(slot)) }

    expect(() => { mailbox.deposit('cy', 'bob', letter('c')) }).to.throw('mailbox is full').with.property('code', 'OVERLOADED')
    expect(() => { mailbox.deposit('ann', 'cy', letter('c')) }).to.throw('from this member')
    expect(mailbox.recall('ann', 'bob', [{ slot: 'b', deposits: 1 }])).to.deep.equal([])
    expect(mailbox.collect('bob', []).map(({ sealed }) => sealed.toString('latin1', 0, 1))).to.deep.equal(['a', 'b'])
    expect(mailbox.recall('ann', 'bob', [{ slot: 'a', deposits: 2 }])).to.deep.equal([])
    clock.step(3 * DAY + 1)
    mailbox.prune()
    expect(mailbox.recipients).to.deep.equal([])
    expect(events.refusals).to.deep.equal({ mailbox: 2, 'expired letter': 2 })
  })
})
