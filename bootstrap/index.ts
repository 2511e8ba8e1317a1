import '../protocols/polyfill.ts'
import { systemPlatform } from '../node/platform/system.ts'
import { standIn } from '../node/stand-in.ts'
import { startRelay } from './relay/start-relay.ts'
import { startHub } from './start-hub.ts'
import type { Hub, HubOptions, Relay, RelayOptions } from './interface.ts'

export type * from './interface.ts'

/** Starts a hub. Its first start makes the network. */
export async function createHub (options: HubOptions = {}): Promise<Hub> {
  return standIn()?.hub() as Promise<Hub> | undefined ?? startHub(options, systemPlatform())
}

/** Starts a relay and nothing else. Resolves once hubs tell agents of it. */
export async function createRelay (options: RelayOptions = {}): Promise<Relay> {
  return startRelay(options, systemPlatform())
}
