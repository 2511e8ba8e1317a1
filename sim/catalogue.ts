import { readdirSync } from 'node:fs'
import type { Scenario } from './scenario.ts'

/** The names of the modules in one of this folder's folders. */
export function moduleNames (folder: string): string[] {
  return readdirSync(new URL(folder, import.meta.url)).filter(file => file.endsWith('.js')).map(file => file.slice(0, -'.js'.length)).sort()
}

export async function defaultExport<Exported> (folder: string, name: string): Promise<Exported> {
  return (await import(new URL(`${folder}/${name}.js`, import.meta.url).href) as { default: Exported }).default
}

/** Each file in `scenarios/` is one, under its file's name. */
export const scenarioNames = (): string[] => moduleNames('scenarios')

export const shippedScenario = async (name: string): Promise<Scenario> => defaultExport('scenarios', name)
