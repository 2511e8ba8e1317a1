import type { Fault } from '../troupe.ts'

const cut: Fault = async troupe => {
  troupe.sim.cut(...troupe.pair())
}

export default cut
