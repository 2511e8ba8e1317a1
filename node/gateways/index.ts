import '../../protocols/polyfill.ts'
import { systemPlatform } from '../platform/system.ts'
import { startGateway } from './start-gateway.ts'
import type { Gateway, GatewayOptions } from './interface.ts'
import type { McpStdioOptions } from './mcp/interface.ts'

export { expose } from './expose/expose.ts'
export { capabilityOf, toolNameOf } from './mcp/tool-names.ts'
export type * from './expose/interface.ts'
export type * from './interface.ts'
export type * from './mcp/interface.ts'

/** Resolves once the gateway is a member of its network, and its doors are open. */
export async function createGateway (options: GatewayOptions = {}): Promise<Gateway> {
  return startGateway(options, systemPlatform())
}

/** Serves the network's capabilities as MCP tools on this process's standard input and output, until the input ends. It joins meanwhile. */
export async function serveMcpStdio (options: McpStdioOptions = {}): Promise<void> {
  return (await import('./mcp/stdio-gateway.ts')).runStdioGateway(options, systemPlatform())
}
