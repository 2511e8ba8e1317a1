import { performance } from 'node:perf_hooks'
import { Intents, sweep, topAccuracy } from '../../dist/node/intent/index.js'
import { systemPlatform } from '../../dist/node/platform/system.js'
import { folderSet, narrowed, SETS, smallSets } from '../../dist/test/node/intent/sets.js'
import { atLeast, atMost } from '../harness/report.js'
import { median, percentile } from '../harness/rounds.js'
import { cachedEmbedder } from './cached-embedder.js'
import { absence, half, PUBLIC, publicSet, sample, withExamples } from './sets.js'

const TARGETS = {
  clinc150: { top: 82, embedded: 87, coverage: 65 },
  toole: { top: 50, embedded: 58, coverage: 20 },
  'massive-zh': { top: 66, coverage: 40 }
}

const { clock } = systemPlatform()
const percent = share => share === null ? undefined : 100 * share

const withPublicSets = measure => bench => absence() === undefined ? measure(bench) : { title: `not measured: ${absence()}`, rows: [], targets: [] }

async function trialsOf (sets, embedder) {
  const intents = new Intents(clock, { embedder, embedTimeout: 60_000, onDegraded: ({ message }) => { throw new Error(message) } })
  const trials = []
  for (const { catalog, queries } of sets) {
    intents.setCatalog(catalog)
    await intents.ready()
    for (const { text, expected } of queries) { trials.push({ text, expected, matches: await intents.match(text) }) }
  }
  return trials
}

// The mean gap between the best match's confidence and how often it is right, over ten bins.
function calibrationError (trials) {
  const gaps = new Array(11).fill(0)
  for (const { expected, matches: [best] } of trials.filter(({ matches }) => matches.length > 0)) {
    gaps[Math.floor(best.confidence * 10)] += best.confidence - Number(best.capability === expected)
  }
  return gaps.reduce((sum, gap) => sum + Math.abs(gap), 0) / trials.length
}

function rowOf (set, trials) {
  const [{ precision, coverage, outOfScopeCalled }] = sweep(trials, [0.7])
  return {
    set, queries: String(trials.length), 'top-1': percent(topAccuracy(trials)), precision: percent(precision), coverage: percent(coverage), strays: percent(outOfScopeCalled), 'calibration error': percent(calibrationError(trials))
  }
}

const fewStrays = row => atMost(`${row.set}, out-of-scope queries that cause a call`, row.strays, 10)
const safety = row => [atLeast(`${row.set}, calls that are right`, row.precision, 90), ...row.strays === undefined ? [] : [fewStrays(row)]]

async function onPublicSets (title, names, goal, embedder) {
  const rows = []
  const targets = []
  for (const name of names) {
    const set = publicSet(name)
    const [fitted, heldOut] = [await trialsOf([half(set, 0)], embedder), await trialsOf([half(set, 1)], embedder)]
    const row = rowOf(name, [...fitted, ...heldOut])
    rows.push(row, rowOf('  the half not fitted on', heldOut))
    targets.push(atLeast(`${name}, top-1`, row['top-1'], TARGETS[name][goal]), atLeast(`${name}, in-scope queries called`, row.coverage, TARGETS[name].coverage), ...safety(row))
  }
  return { title, rows, targets }
}

async function onSmallSets (embedder) {
  const sets = smallSets('held-out')
  const windows = size => sets.flatMap(set => set.catalog.map((_, i) => narrowed(set, [...set.catalog, ...set.catalog].slice(i, i + size))))
  const tags = rowOf('tags', await trialsOf([folderSet(new URL('tags/', SETS))], embedder))
  const rows = [tags]
  for (const [name, variants] of [['catalogs of 1', windows(1)], ['catalogs of 2', windows(2)], ['catalogs of 4', sets]]) {
    rows.push(rowOf(name, await trialsOf(variants, embedder)))
  }
  // Most queries to a catalog of one or two are out of scope, so its precision says more of that mix than of the matcher.
  return { rows, targets: [atLeast('tags, rows that are right', Math.min(tags.precision, tags.coverage), 100), ...rows.slice(1, -1).map(fewStrays), ...safety(rows.at(-1))] }
}

export const accuracy = withPublicSets(() => onPublicSets('percent, with calls made from 0.7', PUBLIC, 'top'))

export const small = async () => ({ title: 'percent, on model-labelled sets that nothing is fitted on', ...await onSmallSets() })

export const reshaped = withPublicSets(async () => {
  const rows = []
  for (const name of PUBLIC) {
    const set = half(publicSet(name), 1)
    for (const size of [1, 5, 20]) {
      rows.push(rowOf(`${name}, ${size} at a time`, await trialsOf(Array.from({ length: 40 }, (_, i) => sample(set, size, `reshaped/${i}`)))))
    }
    for (const count of set.catalog[0].examples.length > 0 ? [2, 0] : []) {
      rows.push(rowOf(`${name}, ${count} examples`, await trialsOf([withExamples(set, count)])))
    }
  }
  return { title: 'percent, on the halves not fitted on; a third of the queries to a part of a catalog are out of scope', rows, targets: [] }
})

export const embedder = withPublicSets(async () => {
  const model = cachedEmbedder()
  try {
    const table = await onPublicSets('percent, with the local embedder', ['clinc150', 'toole'], 'embedded', model)
    const { rows, targets } = await onSmallSets(model)
    return { ...table, rows: [...table.rows, ...rows], targets: [...table.targets, ...targets] }
  } finally {
    await model.close()
  }
})

async function timed (work) {
  const start = performance.now()
  await work()
  return performance.now() - start
}

// The longest that the event loop waits for a turn during `work`.
async function longestStall (work) {
  let last = performance.now()
  let longest = 0
  const tick = () => {
    longest = Math.max(longest, performance.now() - last)
    last = performance.now()
  }
  const timer = setInterval(tick, 1)
  await work().finally(() => clearInterval(timer))
  tick()
  return longest
}

export const speed = withPublicSets(async () => {
  const sets = PUBLIC.map(publicSet)
  const pool = sets.flatMap(({ catalog }) => catalog)
  const texts = sets.flatMap(({ queries }) => queries.filter((_, i) => i % 6 === 0).map(({ text }) => text))
  const rows = []
  const targets = []
  for (const [size, limit] of [[200, 1], [2000, 5]]) {
    // A stride that is coprime to the pool's size takes evenly from all three sets.
    const catalog = Array.from({ length: size }, (_, i) => ({ ...pool[i * 7 % pool.length], name: `${pool[i * 7 % pool.length].name}.${i}` }))
    const intents = new Intents(clock)
    const follow = async changed => { intents.setCatalog(changed); await intents.ready() }
    let stall
    const build = await timed(async () => { stall = await longestStall(() => follow(catalog)) })
    const change = await timed(() => follow([{ name: 'one.more', description: 'Something new' }, ...catalog.slice(1)]))
    const times = []
    for (const text of [...texts, ...texts]) { times.push(await timed(() => intents.match(text))) }
    const warm = times.slice(texts.length)
    const mean = warm.reduce((sum, time) => sum + time) / warm.length
    rows.push({ capabilities: String(size), mean, p50: median(warm), p99: percentile(warm, 99), 'first index': build, 'longest stall': stall, 'one change': change })
    targets.push(atMost(`mean ms a query at ${size} capabilities`, mean, limit))
  }
  return { title: 'milliseconds', rows, targets }
})
