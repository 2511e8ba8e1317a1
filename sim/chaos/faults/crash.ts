import type { Fault } from '../troupe.ts'

const crash: Fault = async (troupe, lasting) => {
  const node = troupe.any()
  await troupe.replace(node, async () => {
    troupe.sim.crash(node)
    await lasting()
  })
}

export default crash
