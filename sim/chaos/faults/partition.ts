import type { Fault } from '../troupe.ts'

const partition: Fault = async (troupe, lasting) => {
  const { sim } = troupe
  const [a, other] = troupe.pair()
  const b = sim.random.pick([other, undefined])
  sim.partition(a, b, { oneWay: sim.random.fraction() < 0.3 })
  await lasting()
  sim.heal(a, b)
}

export default partition
