import '../../protocols/polyfill.ts'
import { systemPlatform } from '../platform/system.ts'
import { startGateway } from './start-gateway.ts'
import type { Gateway, GatewayOptions } from './interface.ts'

export type * from './interface.ts'

/** Resolves once the gateway is a member of its network, and its doors are open. */
export async function createGateway (options: GatewayOptions = {}): Promise<Gateway> {
  return startGateway(options, systemPlatform())
}
