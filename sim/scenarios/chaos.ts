import { SECOND } from '../../protocols/limits.ts'
import { defaultExport, moduleNames } from '../catalogue.ts'
import { Troupe } from '../chaos/troupe.ts'
import { scenario } from '../scenario.ts'
import type { Fault, Workload } from '../chaos/troupe.ts'

const STEPS = 60
/** Between steps. Most are short, so that faults land in the middle of calls. */
const GAPS = [0, 0, 1, 3, 10, 50, 300, SECOND]
/** How long a fault lasts: around each of the timeouts that the product has. */
const SPANS = [5, 200, 2 * SECOND, 4 * SECOND, 12 * SECOND, 70 * SECOND]

const load = async <Part>(folder: string): Promise<Part[]> => Promise.all(moduleNames(folder).map(async name => defaultExport<Part>(folder, name)))

/** A file in either folder is all that it takes to add one. */
const [workloads, faults] = [await load<Workload>('chaos/workloads'), await load<Fault>('chaos/faults')]

export default scenario({
  about: 'A workload and a schedule of faults, both drawn from the seed. No answer is wrong, and all works again afterwards.',
  async run (sim, { agents }) {
    const { random } = sim
    const troupe = await Troupe.gather(sim, agents, workloads)
    // Each run leaves some faults out, which lets the others go deeper.
    const chosen = [random.pick(faults), ...faults.filter(() => random.fraction() < 0.5)]
    const going: Array<Promise<unknown>> = []

    for (let step = 0; step < STEPS; step++) {
      const work = random.fraction() < 0.15 ? random.pick(chosen)(troupe, async () => sim.advance(random.pick(SPANS))) : troupe.act()
      // It is awaited below, and fails the run there.
      work.catch(() => {})
      going.push(work)
      await sim.advance(random.pick(GAPS))
    }
    await Promise.all(going)
    await troupe.check()
  }
})
