import '../protocols/polyfill.ts'
import { systemPlatform } from './platform/system.ts'
import { standIn } from './stand-in.ts'
import { startAgent } from './start-agent.ts'
import type { Agent, AgentOptions } from './interface.ts'
import type { CapabilityMap } from './schema-types.ts'

export { ReachError } from '../protocols/reach-error.ts'
export { localEmbedder } from './intent/local-embedder.ts'
export { openAiEmbedder } from './intent/open-ai-embedder.ts'
export type { ErrorCode } from '../protocols/reach-error.ts'
export type { Priority } from '../protocols/channel/priority.ts'
export type { EventMap } from '../protocols/events.ts'
export type * from './interface.ts'
export type * from './tasks/interface.ts'
export type { CapabilityMap, Schema } from './schema-types.ts'

/** Resolves once the agent is a member of its network and can be called. */
export async function createAgent<Map extends CapabilityMap<keyof Map> = CapabilityMap> (options: AgentOptions): Promise<Agent<Map>> {
  return await (standIn()?.agent(options) ?? startAgent(options, systemPlatform())) as unknown as Agent<Map>
}
