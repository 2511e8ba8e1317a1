import { deploy, isOurs } from './deploy.js'
import { interleave, median } from './rounds.js'

const WARM_UP = 1000
const ROUND = 250

// Takes one figure from every contender's client, in interleaved rounds, and judges ours against one rival's.
// `measure(worker, duration)` resolves to the figure. `rival` picks from the peers' results, which come lowest
// first. `target(description, ratio)` judges our figure divided by the rival's.
export async function race ({ scope, contenders, rounds }, { title, unit, measure, rival, target }) {
  if (contenders.length === 0) { return }
  const deployed = await Promise.all(contenders.map(contender => deploy(scope, contender)))
  const samples = await interleave(deployed, rounds, ({ client }, { warmUp }) => measure(client, warmUp ? WARM_UP : ROUND))
  const results = contenders.map((contender, index) => ({ contender, figure: median(samples[index]), samples: samples[index] }))
  const ours = results.find(({ contender }) => isOurs(contender))
  const other = rival(results.filter(({ contender }) => contender.kind === 'peer').sort((a, b) => a.figure - b.figure))
  return {
    title,
    rows: results.map(({ contender, figure, samples }) => ({
      contender: contender.kind === 'ceiling' ? `${contender.name} (ceiling)` : contender.name,
      [unit]: figure,
      min: Math.min(...samples),
      max: Math.max(...samples),
      ...(ours && { 'ours / this': ours.figure / figure })
    })),
    targets: ours && other ? [target(`${unit}, ours / ${other.contender.name}`, ours.figure / other.figure)] : []
  }
}

export const lowest = peers => peers.at(0)
export const highest = peers => peers.at(-1)
export const named = name => peers => peers.find(({ contender }) => contender.name === name)
