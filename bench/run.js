import { constants } from 'node:os'
import { HELP, readOptions } from './harness/options.js'
import { formatSummary, formatTable, machine } from './harness/report.js'
import { Scope } from './harness/scope.js'

async function runCase ({ name, measure }, { contenders, rounds, profile, slice, minutes }) {
  const scope = new Scope({ name, profile })
  const interrupt = signal => { scope.close().finally(() => process.exit(128 + constants.signals[signal])) }
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt)
  try {
    return await measure({ scope, contenders, rounds, slice, minutes })
  } finally {
    await scope.close()
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt)
  }
}

async function runAll (options) {
  const say = text => { if (!options.json) { process.stdout.write(`${text}\n\n`) } }
  const results = []
  say(`${machine()}; ${options.rounds} rounds after a warm-up`)
  for (const benchCase of options.cases) {
    const table = await runCase(benchCase, options)
    if (table === undefined) {
      process.stderr.write(`${benchCase.name}: skipped, since none of the chosen contenders takes part\n\n`)
      continue
    }
    results.push({ name: benchCase.name, ...table })
    say(formatTable(results.at(-1)))
  }
  const targets = results.flatMap(result => result.targets)
  const json = JSON.stringify({ version: 1, machine: machine(), rounds: options.rounds, results }, null, 2)
  process.stdout.write(`${options.json ? json : formatSummary(targets)}\n`)
  return targets.every(target => target.met)
}

try {
  const options = await readOptions(process.argv.slice(2))
  if (options.help) {
    process.stdout.write(HELP)
  } else if (!await runAll(options)) {
    process.exitCode = 1
  }
} catch (err) {
  process.stderr.write(`bench: ${err.message}\n`)
  process.exitCode = 2
}
