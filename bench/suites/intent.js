// The matcher is loaded only when a case runs, so that the other suites need none of it.
const measured = name => async bench => {
  if (!bench.contenders.some(({ kind }) => kind === 'ours')) { return undefined }
  return (await import('../intent/measure.js'))[name](bench)
}

export const cases = Object.fromEntries(['accuracy', 'small', 'reshaped', 'speed', 'embedder'].map(name => [name, measured(name)]))
