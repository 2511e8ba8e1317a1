import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, resolve } from 'node:path'
import { parseYaml } from '../../node/yaml.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { SETTINGS } from './schema.ts'
import type { Settings } from './schema.ts'

function read (path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path))
  } catch (err) {
    throw new ReachError('INVALID_CONFIG', `cannot read the settings file ${path} as UTF-8 text: ${messageOf(err)}.`)
  }
}

/** A path in the file is taken from the file's own folder, so that it means the same wherever the command runs. */
export function readSettingsFile (path: string): Settings {
  const settings = parseYaml(SETTINGS, read(path), path)
  for (const key of ['dataDir', 'routing'] as const) {
    const given = settings[key]
    if (typeof given === 'string') { settings[key] = resolve(dirname(path), given.replace(/^~(?=\/|$)/, homedir)) }
  }
  return settings
}
