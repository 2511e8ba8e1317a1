import { mergeCatalog } from '../../dist/node/intent/catalog.js'
import { gateInputs, rankInputs, softmax } from '../../dist/node/intent/confidence.js'
import { Embeddings } from '../../dist/node/intent/embeddings.js'
import { Matcher } from '../../dist/node/intent/matcher.js'
import { dot } from '../../dist/node/intent/term-index.js'
import { systemPlatform } from '../../dist/node/platform/system.js'
import { addScaled, descend } from './descend.js'

// The candidates for each query that is not simply a name.
async function rowsOf (sets, terms, embedder) {
  const rows = []
  const matcher = new Matcher({}, { terms })
  const embeddings = embedder && new Embeddings(embedder, systemPlatform().clock, new AbortController().signal)
  for (const { catalog, queries, weight } of sets) {
    const merged = mergeCatalog(catalog)
    matcher.remove(() => true)
    for (const capability of merged.values()) { matcher.add(capability) }
    embeddings?.follow(merged)
    for (const { text, expected } of queries) {
      const request = matcher.read(text)
      const meaning = await embeddings?.meaningOf(text)
      if (matcher.named(text, request) !== undefined || (embeddings && meaning === undefined)) { continue }
      const candidates = matcher.candidates(request, meaning)
      const inputs = candidates.map(candidate => Float64Array.from(rankInputs(candidate)))
      rows.push({ candidates, inputs, size: merged.size, weight, right: candidates.findIndex(({ profile }) => profile.capability.name === expected) })
    }
  }
  return rows
}

const sharesOf = ({ inputs }, rank) => softmax(inputs.map(input => dot(input, rank)))

// Maximum likelihood, first of the ranking, then of the gate given the ranking.
export async function fitConfidence (sets, terms, embedder) {
  const rows = await rowsOf(sets, terms, embedder)
  const contested = rows.filter(({ right, inputs }) => right >= 0 && inputs.length > 1)
  const start = Array.from(rows[0].inputs[0], (_, i) => i === 0 ? 8 : 0)
  const rank = descend(start, { steps: 80, rate: 0.25, decay: 0.001 }, (weights, gradient) => {
    for (const row of contested) {
      sharesOf(row, weights).forEach((share, i) => addScaled(gradient, row.inputs[i], row.weight * (share - Number(i === row.right))))
    }
  })

  const leaders = rows.map(row => {
    const shares = sharesOf(row, rank)
    const share = Math.max(...shares)
    const leader = shares.indexOf(share)
    return { share, weight: row.weight, right: leader === row.right, input: Float64Array.from(gateInputs(row.candidates, shares, row.size)) }
  })
  const gate = descend(Array.from(leaders[0].input, () => 0), { steps: 400, rate: 0.15, decay: 0.001 }, (weights, gradient) => {
    for (const { share, weight, right, input } of leaders) {
      const open = 1 / (1 + Math.exp(-dot(input, weights)))
      addScaled(gradient, input, weight * (right ? open - 1 : share * open * (1 - open) / (1 - share * open + 1e-12)))
    }
  })
  return { rank, gate }
}
