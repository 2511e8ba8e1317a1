import { SECOND } from '../../protocols/limits.ts'
import { hubs } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A hub with no agents is killed. The other shows it as out of reach at once.',
  async run (sim) {
    const [doomed, other] = await hubs(sim, 2)
    const isConnected = (): boolean => other.status().hubs[0].connected
    await sim.until(isConnected, SECOND)
    await sim.advance(SECOND)
    sim.crash(doomed)
    await sim.until(() => !isConnected(), SECOND / 2)
  }
})
