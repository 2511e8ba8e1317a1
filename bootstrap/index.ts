import '../protocols/polyfill.ts'
import { systemPlatform } from '../node/platform/system.ts'
import { startHub } from './start-hub.ts'
import type { Hub, HubOptions } from './interface.ts'

export type * from './interface.ts'

/** Starts a hub. Its first start makes the network. */
export async function createHub (options: HubOptions = {}): Promise<Hub> {
  return startHub(options, systemPlatform())
}
