import '../../protocols/polyfill.ts'
import { systemPlatform } from '../platform/system.ts'
import { standIn } from '../stand-in.ts'
import { startGateway } from './start-gateway.ts'
import type { Gateway, GatewayOptions } from './interface.ts'
import type { Agent } from '../interface.ts'
import type { McpStdioOptions } from './mcp/interface.ts'

export { expose } from './expose/expose.ts'
export { capabilityOf, toolNameOf } from './mcp/tool-names.ts'
export type * from './expose/interface.ts'
export type * from './interface.ts'
export type * from './mcp/interface.ts'

/** Undefined unless the program is being replayed. */
async function simulatedAgent ({ agent, name = 'gateway' }: Pick<GatewayOptions, 'agent' | 'name'>): Promise<Agent | undefined> {
  return standIn() && (agent ?? standIn()?.agent({ name }))
}

/** Resolves once the gateway is a member of its network, and its doors are open. */
export async function createGateway (options: GatewayOptions = {}): Promise<Gateway> {
  const [agent, platform] = [await simulatedAgent(options), systemPlatform()]
  // A replay must not take the live gateway's port, nor let its clients in.
  return startGateway(agent === undefined ? options : { agent, port: false, token: platform.random.bytes(16).toString('hex') }, platform)
}

/** Serves the network's capabilities as MCP tools on this process's standard input and output, until the input ends. It joins meanwhile. */
export async function serveMcpStdio (options: McpStdioOptions = {}): Promise<void> {
  const agent = await simulatedAgent(options)
  return (await import('./mcp/stdio-gateway.ts')).runStdioGateway(agent === undefined ? options : { agent }, systemPlatform())
}
