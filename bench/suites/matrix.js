import { isOurs } from '../harness/deploy.js'
import { atMost } from '../harness/report.js'
import { Network } from '../matrix/network.js'
import { PAYLOADS, SIZES } from '../matrix/values.js'

const CLIENT = new URL('../matrix/client.js', import.meta.url).href
const VERBS = ['call', 'stream', 'ask', 'fanout', 'submit', 'publish', 'workflow']

const ours = (file, form, reach) => ({ file, form, reach })
const peer = (contender, form, verbs) => ({ file: 'peer', form, reach: network => network.peer(contender), contender, verbs })
const gateway = network => network.gateway()

// A way has the verbs that its file in matrix/ways exports, unless it lists fewer.
const WAYS = {
  library: ours('library', 'native', network => network.direct()),
  relay: ours('library', 'native', network => network.relayed()),
  http: ours('http', 'json', gateway),
  socket: ours('socket', 'json', gateway),
  mcp: ours('mcp', 'json', gateway),
  a2a: ours('a2a', 'json', gateway),
  cli: ours('cli', 'json', network => network.direct()),
  expose: { ...ours('library', 'json', network => network.exposed()), verbs: ['call'] },
  'node:http': peer('http', 'json', ['call']),
  grpc: peer('grpc', 'native', ['call', 'stream']),
  // These take 1 MB by default, and 8 MB as they are set up here.
  nats: { ...peer('nats', 'json', ['call', 'publish']), refuses: '32MB' },
  moleculer: { ...peer('moleculer', 'json', ['call']), refuses: '32MB' }
}

// What the slice names of each axis, or the whole of an axis of which it names nothing.
function axesOf (slice) {
  const axes = [WAYS, SIZES, PAYLOADS].map(Object.keys)
  const unknown = slice.find(name => !axes.flat().includes(name))
  if (unknown !== undefined) { throw new Error(`the matrix has no "${unknown}". Choose from: ${axes.flat().join(', ')}`) }
  return axes.map(axis => axis.some(name => slice.includes(name)) ? axis.filter(name => slice.includes(name)) : axis)
}

async function waysWith (verb, names, contenders) {
  const takesPart = async ({ file, verbs, contender }) => contenders.some(chosen => contender === undefined ? isOurs(chosen) : chosen.name === contender) &&
    (verbs?.includes(verb) ?? verb in await import(`../matrix/ways/${file}.js`))
  const verdicts = await Promise.all(names.map(name => takesPart(WAYS[name])))
  return names.filter((_, index) => verdicts[index])
}

// A cell of 32 MB or of the CLI takes seconds, so there the verbs share out the payloads, unless the slice names some.
function isDue ({ verb, way, size, payload }, slice) {
  if (WAYS[way].refuses === size) { return false }
  const all = Object.keys(PAYLOADS)
  return (size !== '32MB' && way !== 'cli') || slice.includes(payload) || payload === all[VERBS.indexOf(verb) % all.length]
}

const measure = verb => async ({ scope, contenders, slice }) => {
  const [names, sizes, payloads] = axesOf(slice)
  const ways = await waysWith(verb, names, contenders)
  if (ways.length === 0) { return }
  const [network, client] = [new Network(scope), scope.worker('client')]
  const addresses = await Promise.all(ways.map(way => WAYS[way].reach(network)))
  for (const [index, way] of ways.entries()) { await client.run(CLIENT, 'open', way, WAYS[way], verb, addresses[index]) }
  const rows = []
  for (const [size, payload] of sizes.flatMap(size => payloads.map(payload => [size, payload]))) {
    const due = ways.filter(way => isDue({ verb, way, size, payload }, slice))
    if (due.length === 0) { continue }
    await client.run(CLIENT, 'load', payload, size)
    const row = { payload: `${size} ${payload}`, ...Object.fromEntries(ways.map(way => [way, undefined])) }
    for (const way of due) {
      row[way] = await client.run(CLIENT, 'time', way).catch(err => {
        process.stderr.write(`matrix/${verb}: ${way}, ${row.payload}: ${err.message.slice(0, 600)}\n`)
        return 'failed'
      })
    }
    rows.push(row)
  }
  const failed = rows.flatMap(row => ways.filter(way => row[way] === 'failed' && WAYS[way].contender === undefined)).length
  return { title: 'ms for a payload to go to a provider and come back, one at a time', rows, targets: [atMost('cells of ours that failed', failed, 0)] }
}

export const cases = Object.fromEntries(VERBS.map(verb => [verb, measure(verb)]))
