import type { Fault } from '../troupe.ts'

const skew: Fault = async troupe => {
  troupe.sim.skew(troupe.any(), troupe.sim.random.between(-600_000, 600_000))
}

export default skew
