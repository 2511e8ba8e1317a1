import { readdirSync } from 'node:fs'
import { resolve } from 'node:path'
import { parseArgs } from 'node:util'

const ROUNDS = '7'
const MINUTES = '30'
/** The others take many minutes, gigabytes or further servers. */
const USUAL = ['calls', 'priority', 'startup', 'matrix']

// Each file of a folder, by its name without the extension.
function modulesIn (folder) {
  const base = new URL(`../${folder}/`, import.meta.url)
  return readdirSync(base).filter(file => file.endsWith('.js')).sort()
    .map(file => ({ name: file.slice(0, -'.js'.length), url: new URL(file, base).href }))
}

const suites = modulesIn('suites')
const contenders = modulesIn('contenders')
const names = list => list.map(({ name }) => name).join(', ')

export const HELP = `Usage: npm run bench -- [SUITE | SUITE/CASE]... [options]

  --all           run every suite (default: ${USUAL.join(', ')})
  --only A,B      run these contenders alone
  --rounds N      measured rounds for each case (default ${ROUNDS})
  --slice A,B     these interfaces, sizes and payloads of the matrix alone, as in http,1MB,floats
  --minutes N     how long the soak lasts (default ${MINUTES})
  --json          print the results as JSON (run npm with --silent)
  --profile DIR   write a CPU profile of each Node process, named for its case and role

Suites: ${names(suites)}
Contenders: ${names(contenders)}
Exits with 1 when a target is missed, and 2 when the run fails.
`

// The entries that `wanted` names, whole or by the part before the slash. All of them when it is empty.
function pick (kind, all, wanted) {
  const matches = (entry, name) => entry.name === name || entry.name.startsWith(`${name}/`)
  const unknown = wanted.find(name => !all.some(entry => matches(entry, name)))
  if (unknown !== undefined) { throw new Error(`there is no ${kind} "${unknown}". Choose from: ${names(all)}`) }
  return all.filter(entry => wanted.length === 0 || wanted.some(name => matches(entry, name)))
}

async function casesOf (suite) {
  const { cases } = await import(suite.url)
  return Object.entries(cases).map(([name, measure]) => ({ name: `${suite.name}/${name}`, measure }))
}

const listOf = text => text?.split(',').map(name => name.trim()) ?? []

function wholeNumber (option, text) {
  if (!/^[1-9]\d*$/.test(text)) { throw new Error(`--${option} takes a whole number above 0, not "${text}"`) }
  return Number(text)
}

export async function readOptions (args) {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      all: { type: 'boolean' },
      only: { type: 'string' },
      rounds: { type: 'string', default: ROUNDS },
      slice: { type: 'string' },
      minutes: { type: 'string', default: MINUTES },
      json: { type: 'boolean' },
      profile: { type: 'string' },
      help: { type: 'boolean', short: 'h' }
    }
  })
  if (values.help) { return values }
  const chosen = pick('contender', contenders, listOf(values.only))
  return {
    json: values.json,
    rounds: wholeNumber('rounds', values.rounds),
    minutes: wholeNumber('minutes', values.minutes),
    slice: listOf(values.slice),
    // npm runs a script in the package's folder, and keeps the user's own in INIT_CWD.
    profile: values.profile && resolve(process.env.INIT_CWD ?? '.', values.profile),
    cases: pick('suite or case', (await Promise.all(suites.map(casesOf))).flat(), positionals.length > 0 || values.all ? positionals : USUAL),
    contenders: await Promise.all(chosen.map(async contender => ({ ...contender, ...await import(contender.url) })))
  }
}
