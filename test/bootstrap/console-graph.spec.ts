import { expect } from 'aegir/chai'
import { NODE, draw } from '../../bootstrap/console/traffic/layout.ts'
import { foremost, linksOf, tracesOf } from '../../bootstrap/console/traffic/links.ts'
import { range } from '../fixtures/outcomes.ts'
import type { Flow } from '../../bootstrap/index.ts'

/** An id is a name, and then which replica. */
function flow (from: string, to: string, figures: Partial<Flow> = {}): Flow {
  const ref = (id: string): Flow['from'] => ({ id, name: id.split('#')[0], tenant: 'default' })
  return { from: ref(from), to: ref(to), capability: 'work', calls: 60, errors: 0, lost: 0, rate: 1, meanMs: 10, ...figures }
}

const all = (): boolean => true
const among = (flows: Flow[]): Parameters<typeof linksOf>[0] => ({ flows, agents: [], silent: [] })

describe('the console\'s graph', () => {
  it('adds replicas up, and keeps an agent\'s whole load under a search', () => {
    const flows = [flow('a', 'b#1'), flow('a', 'b#2', { calls: 180, rate: 3, meanMs: 30, path: 'relay' }), flow('c', 'b#1')]
    const links = linksOf(among(flows), ({ from }) => from.name === 'a')

    expect(links).to.have.lengthOf(1)
    expect(links[0]).to.include({ rate: 4, meanMs: 25, isRelayed: true }).and.nested.include({ 'to.ids.size': 2, 'to.served.rate': 5 })
  })

  it('leads from a link to the traces of its failing capability, or else of its slowest', () => {
    const flows = [flow('a', 'b', { capability: 'quick' }), flow('a', 'b', { capability: 'slow', meanMs: 900 })]
    expect(tracesOf(linksOf(among(flows), all)[0])).to.equal('#/traces?agent=a&capability=slow&show=slowest')
    expect(tracesOf(linksOf(among([flow('a', 'b', { errors: 9 }), ...flows]), all)[0])).to.equal('#/traces?capability=work&show=failed')
  })

  it('shows the failing before the busy, and swaps no link for a near rival', () => {
    const links = linksOf(among([flow('a', 'busy', { rate: 3 }), flow('a', 'rival', { rate: 2.5 }), flow('a', 'failing', { errors: 30 })]), all)
    const chosen = (shown: string[]): string[] => foremost(links, new Set(shown), ({ length }) => length <= 2).map(({ to }) => to.name)

    expect(chosen([])).to.deep.equal(['failing', 'busy'])
    expect(chosen([links[1].key])).to.deep.equal(['failing', 'rival'])
  })

  it('lays out cycles, pairs that call each other and agents that call themselves, with none on top of another', () => {
    for (const seed of range(60)) {
      const size = 1 + seed % 12
      const links = linksOf(among(range(1 + seed % 28).map(at => flow(`n${at * (seed + 1) % size}`, `n${(at * at + seed) % size}`))), all)
      const { corners, curves } = draw(links)
      const places = [...corners.values()]

      expect(JSON.stringify([...curves.values(), ...places]), `seed ${seed}`).to.not.match(/NaN|null|Infinity/)
      expect(places.filter(one => places.some(other => one !== other && Math.abs(one.x - other.x) < NODE.width && Math.abs(one.y - other.y) < NODE.height))).to.deep.equal([])
      expect(draw(links.toReversed()).corners).to.deep.equal(corners)
    }
  })
})
