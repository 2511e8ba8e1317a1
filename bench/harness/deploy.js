export const isOurs = contender => contender.kind === 'ours'

// For a case with no rivals: hands it our contender, or skips it when that was not chosen.
export const oursAlone = measure => bench => {
  const ours = bench.contenders.find(isOurs)
  return ours && measure(bench, ours)
}

// Starts a contender's broker if it has one, then its server and its client, each in a process of its own.
export async function deploy (scope, contender) {
  const server = scope.worker(`${contender.name}.server`)
  const client = scope.worker(`${contender.name}.client`)
  const address = await server.run(import.meta.url, 'serve', contender.url, await contender.startBroker?.(scope))
  await client.run(import.meta.url, 'connect', contender.url, address)
  return { contender, server, client }
}

export async function serve (state, url, broker) {
  const contender = await import(url)
  return contender.serve(broker)
}

export async function connect (state, url, address) {
  const contender = await import(url)
  state.client = await contender.connect(address)
}
