import { checkSettings } from '../../options.ts'
import { systemPlatform } from '../../platform/system.ts'
import { standIn } from '../../stand-in.ts'
import { Exposure } from './exposure.ts'
import { exposeOptions } from './settings.ts'
import type { ExposeOptions, Exposed } from './interface.ts'
import type { Connect } from './upstream.ts'
import type { Agent } from '../../interface.ts'
import type { CapabilityMap } from '../../schema-types.ts'

/** Each kind loads its own SDK, and no other. */
async function connectorFor (settings: ExposeOptions): Promise<Connect> {
  if ('mcp' in settings) { return (await import('./mcp.ts')).connectMcp(settings) }
  if ('a2a' in settings) { return (await import('./a2a.ts')).connectA2a(settings) }
  return 'http' in settings ? (await import('./http.ts')).connectHttp(settings) : (await import('./grpc.ts')).connectGrpc(settings)
}

/**
 * Makes capabilities of an MCP server, an A2A agent, an HTTP endpoint or a gRPC service, and resolves once others can find them.
 * `signal` gives up on a start that has not finished.
 */
export async function expose<Map extends CapabilityMap<keyof Map>> (agent: Agent<Map>, options: ExposeOptions, { signal }: { signal?: AbortSignal } = {}): Promise<Exposed> {
  const settings = checkSettings(exposeOptions, options, 'expose')
  const replayed = standIn()?.exposed()
  if (replayed !== undefined) { return replayed }
  const exposure = new Exposure(agent as unknown as Agent, settings, await connectorFor(settings), systemPlatform())
  await exposure.start(signal)
  return exposure
}
