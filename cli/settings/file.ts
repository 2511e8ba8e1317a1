import { diskStorage } from '../../node/platform/disk-storage.ts'
import { pathFrom, readUsersFile } from '../../node/users-file.ts'
import { parseYaml } from '../../node/yaml.ts'
import { SETTINGS } from './schema.ts'
import type { Settings } from './schema.ts'

export function readSettingsFile (path: string): Settings {
  const settings = parseYaml(SETTINGS, readUsersFile('the settings file', path, diskStorage('')), path)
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
