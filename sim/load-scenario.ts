import { existsSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { quote } from '../protocols/field-path.ts'
import { nearNames } from '../protocols/near-names.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import { scenarioNames, shippedScenario } from './catalogue.ts'
import type { Scenario } from './scenario.ts'

async function fromFile (path: string): Promise<Scenario> {
  if (!existsSync(path)) { throw new ReachError('INVALID_CONFIG', `there is no scenario file ${path}.`) }
  const exported: Partial<Scenario> & { default?: Scenario | Scenario['run'] } = await import(pathToFileURL(path).href).catch(cause => {
    throw new ReachError('INVALID_CONFIG', `cannot load the scenario file ${path}: ${messageOf(cause)}`, { cause })
  })
  const found = typeof exported.default === 'function' ? { run: exported.default } : exported.default ?? exported
  if (typeof found.run !== 'function') {
    throw new ReachError('INVALID_CONFIG', `${path} exports no scenario. Write \`export default async function (sim) { … }\`, or export an object with such a function as \`run\`.`)
  }
  return found as Scenario
}

/** A shipped scenario by its name, or the user's own by its path. */
export async function loadScenario (name: string): Promise<Scenario> {
  const names = scenarioNames()
  if (names.includes(name)) { return shippedScenario(name) }
  if (/[./\\]/.test(name)) { return fromFile(name) }
  const [near] = nearNames(name, names)
  throw new ReachError('INVALID_CONFIG', `no scenario is named ${quote(name)}. ${near === undefined ? '' : `Did you mean "${near}"? `}Give the path of a file, or one of: ${names.join(', ')}.`)
}
