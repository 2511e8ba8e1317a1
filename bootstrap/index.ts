import '../protocols/polyfill.ts'
import { systemPlatform } from '../node/platform/system.ts'
import { standIn } from '../node/stand-in.ts'
import { backUp, restore } from './backup.ts'
import { startRelay } from './relay/start-relay.ts'
import { startHub } from './start-hub.ts'
import type { BackupOptions, BackupReport, Hub, HubOptions, Relay, RelayOptions } from './interface.ts'

export type * from './interface.ts'
export type * from './policy/interface.ts'

/** Starts a hub. Its first start makes the network. */
export async function createHub (options: HubOptions = {}): Promise<Hub> {
  return standIn()?.hub() as Promise<Hub> | undefined ?? startHub(options, systemPlatform())
}

/** Writes a hub's state to a new file, whether or not the hub is running. The file holds its keys. */
export async function backUpHub (file: string, options: BackupOptions = {}): Promise<BackupReport> {
  return backUp(file, options, systemPlatform().storage)
}

/** Makes a hub's folder from a backup, for `createHub`. It replaces no state. */
export async function restoreHub (file: string, options: BackupOptions = {}): Promise<BackupReport> {
  return restore(file, options, systemPlatform().storage)
}

/** Starts a relay and nothing else. Resolves once hubs tell agents of it. */
export async function createRelay (options: RelayOptions = {}): Promise<Relay> {
  return standIn()?.relay() ?? startRelay(options, systemPlatform())
}
