import type { Fault } from '../troupe.ts'

const pause: Fault = async (troupe, lasting) => {
  const node = troupe.any()
  troupe.sim.pause(node)
  await lasting()
  troupe.sim.resume(node)
}

export default pause
