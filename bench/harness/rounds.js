// Measures each entrant once a round, after a round of warm-up, and resolves to each one's results.
// The order rotates, so that neither a slow spell of the machine nor a neighbour's leftovers fall on one entrant.
export async function interleave (entrants, rounds, measure) {
  for (const entrant of entrants) { await measure(entrant, { warmUp: true }) }
  const results = entrants.map(() => [])
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < entrants.length; turn++) {
      const index = (round + turn) % entrants.length
      results[index].push(await measure(entrants[index], { warmUp: false }))
    }
  }
  return results
}

// By nearest rank, so the result is always a value that was measured.
export function percentile (values, percent) {
  return Float64Array.from(values).sort()[Math.ceil(values.length * percent / 100) - 1]
}

export const median = values => percentile(values, 50)
