import { join, resolve } from 'node:path'
import { z } from 'zod'
import { blob } from '../node/database.ts'
import { checkSettings, pathSetting, settings } from '../node/options.ts'
import { DATABASE_FILE, makeFolder } from '../node/platform/disk-storage.ts'
import { readDatabase, snapshot } from '../node/platform/snapshot.ts'
import { CERTIFICATE, networkOf } from '../protocols/membership/credential.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import { HUB_FORMAT } from './hub-format.ts'
import { MARK_RESTORED } from './restoration.ts'
import { ROOT_SETTING } from './root-key.ts'
import type { BackupOptions, BackupReport } from './interface.ts'
import type { Storage } from '../node/platform/storage.ts'
import type Libsql from 'libsql'

const backupArguments = z.object({ file: pathSetting, options: settings({ dataDir: z.string('must be the path of the hub\'s folder').min(1).optional() }) })

type Contents = Pick<BackupReport, 'network' | 'hub' | 'holdsRootKey'>

function paths (file: string, options: BackupOptions, storage: Storage, verb: string): Pick<BackupReport, 'file' | 'dataDir'> {
  checkSettings(backupArguments, { file, options }, verb)
  return { file: resolve(file), dataDir: resolve(options.dataDir ?? join(storage.home, 'hub')) }
}

/** Throws unless it is a hub's, and undamaged. */
function examine (sqlite: Libsql.Database): Contents {
  const column = (sql: string, ...parameters: string[]): unknown => (sqlite.prepare(sql).raw().all(parameters) as unknown[][])[0]?.[0]
  const setting = (name: string): unknown => column('SELECT value FROM settings WHERE name = ?', name)
  if (column('PRAGMA application_id') !== HUB_FORMAT.id || setting('certificate') === undefined) { throw new Error('it does not hold a hub\'s state') }
  if (column('PRAGMA integrity_check(1)') !== 'ok') { throw new Error('it is damaged') }
  const { content: { hub }, signer } = CERTIFICATE.open(blob.or(z.instanceof(Buffer)).parse(setting('certificate')))
  return { network: networkOf(signer), hub, holdsRootKey: setting(ROOT_SETTING) !== undefined }
}

function attempt<Result> (what: string, work: () => Result): Result {
  try {
    return work()
  } catch (cause) {
    if (cause instanceof ReachError) { throw cause }
    throw new ReachError('INVALID_CONFIG', `cannot ${what}: ${messageOf(cause).replace(/\.$/, '')}.`, { cause })
  }
}

/** Writes all of a hub's state to a new file, whether or not the hub is running. */
export function backUp (given: string, options: BackupOptions, storage: Storage): BackupReport {
  const { file, dataDir } = paths(given, options, storage, 'backup')
  if (!storage.list(dataDir).includes(DATABASE_FILE)) { throw new ReachError('INVALID_CONFIG', `no hub keeps its state in ${dataDir}. Run this on the hub's host, with the hub's own --data-dir.`) }
  return attempt(`back up ${dataDir} to ${file}`, () => readDatabase(join(dataDir, DATABASE_FILE), sqlite => {
    const contents = examine(sqlite)
    snapshot(sqlite, file)
    return { ...contents, file, dataDir }
  }))
}

/** Makes a hub's folder from a backup. It never replaces state, which may be newer. */
export function restore (given: string, options: BackupOptions, storage: Storage): BackupReport {
  const { file, dataDir } = paths(given, options, storage, 'restore')
  // A log that was left behind would be replayed onto the restored database.
  if (storage.list(dataDir).some(name => name.startsWith(DATABASE_FILE))) {
    throw new ReachError('INVALID_CONFIG', `${dataDir} holds state already. Stop its hub and move the folder away, or choose another --data-dir.`)
  }
  return attempt(`restore ${file} to ${dataDir}`, () => readDatabase(file, sqlite => {
    const contents = examine(sqlite)
    makeFolder(dataDir)
    snapshot(sqlite, join(dataDir, DATABASE_FILE), MARK_RESTORED)
    return { ...contents, file, dataDir }
  }))
}
