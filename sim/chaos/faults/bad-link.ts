import type { Fault } from '../troupe.ts'

const badLink: Fault = async (troupe, lasting) => {
  const { sim } = troupe
  const [a, b] = troupe.pair()
  sim.link(a, b, sim.random.pick([{ loss: 0.05 }, { loss: 0.4 }, { latency: 150, jitter: 100 }, { latency: 900 }, { bandwidth: 20_000 }]))
  await lasting()
  sim.link(a, b, { latency: 1, jitter: 0.5, loss: 0, bandwidth: Infinity })
}

export default badLink
