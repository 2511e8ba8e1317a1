import { readFileSync } from 'node:fs'
import { pathFrom } from '../../node/users-file.ts'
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

export function readSettingsFile (path: string): Settings {
  const settings = parseYaml(SETTINGS, read(path), path)
  const anchor = <Group extends Record<string, unknown>>(group: Group | undefined, keys: Array<keyof Group>): void => {
    for (const key of keys) {
      const given = group?.[key]
      if (typeof given === 'string') { Object.assign(group ?? {}, { [key]: pathFrom(path, given) }) }
    }
  }
  anchor(settings, ['dataDir', 'routing', 'policy'])
  anchor(settings, ['issuers', 'tokenFile', 'caFile', 'certFile', 'keyFile'])
  anchor(settings.http, ['cert', 'key', 'clientCa'])
  anchor(settings.gateway, ['cert', 'key', 'clientCa'])
  for (const { jwt } of settings.gateway?.callers ?? []) { anchor(jwt, ['keys', 'ca', 'bearerFile']) }
  return settings
}
