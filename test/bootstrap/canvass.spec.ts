import { expect } from 'aegir/chai'
import { Canvass } from '../../bootstrap/canvass.ts'
import { gatherTraffic } from '../../bootstrap/telemetry/traffic.ts'
import { Events } from '../../protocols/events.ts'
import { LATENCY_BOUNDS } from '../../protocols/traffic.ts'
import { range } from '../fixtures/outcomes.ts'

const AGENTS = 10_000

const agent = (index: number): { id: string, name: string, tenant: string } => ({ id: String(index % AGENTS), name: `agent-${index % AGENTS}`, tenant: 'default' })

/** Two cores cannot run so many agents, so the directory and the answers are made up. Each answer takes `ms`, of all 64 that are asked at once. */
function crowd (ms: number): { canvass: Canvass, asked: { now: number, most: number } } {
  const asked = { now: 0, most: 0 }
  let time = 0
  const request = async (id: string, _: unknown, { flows }: { flows: number }): Promise<object> => {
    asked.most = Math.max(asked.most, ++asked.now)
    await Promise.resolve()
    asked.now--
    time += ms / 64
    const figures = { calls: 1, errors: 0, lost: 0, rate: Number(id), meanMs: 1 }
    const side = { ...figures, latency: [1, ...LATENCY_BOUNDS.map(() => 0)], omitted: 0, flows: [] }
    return { served: side, called: { ...side, flows: range(flows).map(step => ({ ...figures, peer: agent(Number(id) + step + 1), capability: 'work' })) }, running: 0, queued: 0, open: 0 }
  }
  const entries = new Map(range(AGENTS).map(index => [String(index), { presence: 'online', hub: 'hub', card: { id: String(index), credential: { ...agent(index), kind: 'agent' } } }]))
  const parts = { clock: { monotonic: () => time }, events: new Events(), member: { id: 'hub', services: { provideToHubs () {}, request } }, service: { directory: { entries } } }
  return { canvass: new Canvass(parts as unknown as ConstructorParameters<typeof Canvass>[0]), asked }
}

describe('a hub that asks 10,000 agents for their traffic', () => {
  it('asks 64 at a time, and keeps only the busiest flows', async () => {
    const { canvass, asked } = crowd(1)
    const { flows, agents, isPartial, silent } = await gatherTraffic(canvass, {})
    expect([asked.most, agents.length, flows.length, isPartial, silent]).to.deep.equal([64, AGENTS, 2000, true, []])
    expect([flows[0].rate, flows[1999].rate]).to.deep.equal([9999, 9750])
  })

  it('stops at its deadline, and names those that it did not hear', async () => {
    const { agents, silent } = await gatherTraffic(crowd(1000).canvass, {})
    expect(agents.length).to.be.within(640, 704)
    expect(new Set([...agents, ...silent].map(({ id }) => id)).size).to.equal(AGENTS)
  })
})
