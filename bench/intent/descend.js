// Adam, over the whole data at each step. `gradientAt(weights, gradient)` adds the gradient of the loss.
export function descend (start, { steps, rate, decay }, gradientAt) {
  const weights = Float64Array.from(start)
  const mean = new Float64Array(weights.length)
  const square = new Float64Array(weights.length)
  for (let step = 1; step <= steps; step++) {
    const gradient = weights.map((weight, i) => decay * (weight - start[i]))
    gradientAt(weights, gradient)
    gradient.forEach((slope, i) => {
      mean[i] = 0.85 * mean[i] + 0.15 * slope
      square[i] = 0.97 * square[i] + 0.03 * slope ** 2
      weights[i] -= rate * (1 - step / (steps + 1)) * mean[i] / (1 - 0.85 ** step) / (Math.sqrt(square[i] / (1 - 0.97 ** step)) + 1e-9)
    })
  }
  return [...weights].map(weight => Number(weight.toFixed(3)))
}

export function addScaled (target, values, scale, offset = 0) {
  for (let i = 0; i < values.length; i++) { target[offset + i] += scale * values[i] }
}
