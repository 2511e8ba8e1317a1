import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { Policy } from '../../../node/policy/policy.ts'
import { inTurn, tally, withFleet } from '../../fixtures/fleet.ts'
import { failure, until } from '../../fixtures/outcomes.ts'
import type { Agent, ProviderRef } from '../../../node/index.ts'
import type { Fleet } from '../../fixtures/fleet.ts'

describe('ratings', () => {
  let fleet: Fleet
  let good: Agent
  let watcher: Agent

  /** From the cache alone, so it shows what was pushed. */
  const seen = async (name: string): Promise<unknown[]> => (await watcher.explain('work')).candidates.filter(one => one.name === name).flatMap(({ rating, raters }) => [rating, raters])

  withFleet(async started => {
    fleet = started
    good = await fleet.provider('good')
    await fleet.provider('poor')
    watcher = await fleet.caller('watcher')
    await watcher.find('work')
  })

  it('reach other callers and feed their choice, and one member cannot swing them', async () => {
    for (const name of ['ann', 'bob', 'cy']) {
      const rater = await fleet.agent(name)
      await inTurn(2, async () => {
        const asked: ProviderRef[] = []
        const result = await rater.call('work', null, { to: name === 'ann' ? 'good' : 'poor', onProvider: provider => asked.push(provider) })
        await rater.rate('work', asked[0], result === 'good' ? 5 : 1)
      })
      await rater.rate('work', name === 'ann' ? 'poor' : good.id, name === 'ann' ? 1 : 5)
    }
    const trolls = [await fleet.agent('troll'), await fleet.agent('troll')]
    await inTurn(20, async index => trolls[index % 2].rate('work', good, 1))

    await until(async () => (await seen('good'))[1] === 4)
    expect([await seen('good'), await seen('poor')]).to.deep.equal([[5, 4], [1, 3]])
    expect(tally(await inTurn(70, async () => watcher.call('work'))).poor).to.be.within(8, 13)
    expect((await watcher.find('work', { where: 'rating > 4' })).map(({ name }) => name)).to.deep.equal(['good'])

    await fleet.hub.revoke('troll')
    await until(async () => (await seen('good'))[1] === 3)
  })

  it('refuses a score out of range, a provider that is not one, and self-praise', async () => {
    await failure(watcher.rate('work', good, 6), 'INVALID_CONFIG', 'score')
    await failure(watcher.rate('other', good, 5), 'NO_PROVIDER', 'cannot be rated')
    await failure((await fleet.agent('good')).rate('work', good, 5), 'DENIED', 'itself')
    await failure((await fleet.agent('outsider', { invite: await fleet.hub.invite({ tenant: 'acme' }) })).rate('work', good, 1), 'NO_PROVIDER')
  })

  it('cost the hub no work for a provider\'s other capabilities', async () => {
    await good.provide('spare', () => {})
    const { prototype, prototype: { connects } } = Policy
    const asked = new Set<string>()
    prototype.connects = function (caller, provider, capability) {
      asked.add(capability)
      return connects.call(this, caller, provider, capability)
    }
    await watcher.rate('work', good, 5).finally(() => { prototype.connects = connects })
    expect([...asked]).to.deep.equal(['work'])
  })

  it('reach a hub that joins later, and survive its restart', async () => {
    const first = fleet.hub
    await watcher.rate('work', good, 2)
    const dataDir = join(fleet.home, 'second')
    const second = await fleet.startHub({ dataDir, invite: await first.invite({ hub: true }) })
    expect((await second.inspect('watcher')).map(({ capability }) => capability)).to.deep.equal(['work'])
    await Promise.all([first.stop(), second.stop()])
    await fleet.startHub({ dataDir })

    const newcomer = await fleet.agent('newcomer')
    await until(async () => (await newcomer.find('work', { to: 'good' }))[0]?.rating === 2)
  })
})
