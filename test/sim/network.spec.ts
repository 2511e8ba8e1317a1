import { expect } from 'aegir/chai'
import { codeOf } from '../../protocols/reach-error.ts'
import { createSim } from '../../sim/index.ts'
import type { Endpoint, Network } from '../../node/platform/network.ts'
import type { Sim } from '../../sim/index.ts'
import type { Place } from '../../sim/network/internet.ts'

describe('the simulated network', () => {
  let sim: Sim
  beforeEach(() => { sim = createSim() })
  afterEach(async () => sim.stop())

  async function machine (place?: Place): Promise<Network> {
    let found: Network | undefined
    const program = await sim.program('machine', async ({ network }) => {
      found = network
      return { id: '', stop: async () => { sim.crash(program) } }
    }, place)
    return found as Network
  }

  const connect = async (from: Network, to: Endpoint, localPort?: number): Promise<unknown> => (
    from.connect(to, { signal: AbortSignal.timeout(3000), localPort }).then(() => 'connected', codeOf)
  )

  it('refuses as Linux does', async () => {
    const [server, client] = [await machine({ host: 'server' }), await machine()]
    await server.listen({ host: '127.0.0.1', port: 80 }, () => {})

    expect(await connect(server, { host: 'localhost', port: 80 })).to.equal('connected')
    expect(await connect(client, { host: 'server', port: 80 })).to.equal('ECONNREFUSED')
    expect(await connect(client, { host: 'nowhere', port: 80 })).to.equal('ENOTFOUND')
    expect(await connect(server, { host: 'server', port: 81 }, 80)).to.equal('EADDRINUSE')
    expect(await server.listen({ host: '0.0.0.0', port: 80 }, () => {}).catch(codeOf)).to.equal('EADDRINUSE')
  })

  const pairs = [['cone', 'connected'], ['symmetric', 'ABORT_ERR']] as const
  pairs.forEach(([nat, outcome]) => {
    it(`lets nobody in through a cone NAT uninvited, and gives ${outcome} on a simultaneous open with a ${nat} one`, async () => {
      const [mirror, a, b] = [await machine({ host: 'mirror' }), await machine({ nat: 'cone' }), await machine({ nat })]
      const seen: Endpoint[] = []
      await mirror.listen({ host: '0.0.0.0', port: 1 }, ({ remote }) => seen.push(remote))
      for (const hidden of [a, b]) { await connect(hidden, { host: 'mirror', port: 1 }, 4000) }
      await sim.until(() => seen.length === 2)

      expect(await connect(b, seen[0])).to.equal('ABORT_ERR')
      expect(await Promise.all([connect(a, seen[1], 4000), connect(b, seen[0], 4000)])).to.deep.equal([outcome, outcome])
    })
  })
})
