import type { Fault } from '../troupe.ts'

const redeploy: Fault = async (troupe, lasting) => {
  const node = troupe.any()
  await troupe.replace(node, async () => {
    await node.stop({ grace: troupe.sim.random.pick([0, 500, Infinity]) })
    await lasting()
  })
}

export default redeploy
