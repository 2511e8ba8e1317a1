import { isDeepStrictEqual } from 'node:util'
import { CAPABILITY_NAME } from '../../../protocols/names.ts'
import { asReachError } from '../core/failure.ts'
import { isToolName, toolNameOf } from './tool-names.ts'
import { toolOf } from './tool.ts'
import type { CapabilityTool } from './tool.ts'
import type { Events } from '../../../protocols/events.ts'
import type { Agent } from '../../index.ts'
import type { Caller } from '../core/caller.ts'

/** The tools that the gateway's agent may call, by name. It follows the network from its first use on. */
export class Toolbox {
  private tools?: Map<string, CapabilityTool>
  private isUsed = false
  /** Whether a client may have been told of no tools, because the network could not be asked. */
  private hasFailed = false
  private readonly unfit = new Set<string>()
  private readonly stopListening: () => void

  constructor (private readonly agent: Pick<Agent, 'capabilities' | 'on'>, private readonly events: Events, private readonly onChange: () => void) {
    this.stopListening = agent.on('catalog', () => { if (this.isUsed) { void this.follow() } })
  }

  /** Asks the network afresh. Never rejects. */
  async follow (): Promise<void> {
    await this.refresh().catch(err => {
      const { code, message } = asReachError(err)
      if (code !== 'STOPPED') { this.events.emit('warning', { code, message: `the MCP tools may be out of date: ${message}` }) }
    })
  }

  async list (caller: Caller): Promise<CapabilityTool[]> {
    // A client gives up on a server whose list fails. It is told when there is one.
    await this.follow()
    return [...this.tools?.values() ?? []].filter(({ capability }) => caller.rights.allows('call', capability.name))
  }

  /** A known tool asks nobody. One that the caller may not call is as one that does not exist. A name that no tool could have is read as a capability's. */
  async find (caller: Caller, given: string): Promise<CapabilityTool | undefined> {
    if (!isToolName(given) && !CAPABILITY_NAME.test(given)) { return undefined }
    const name = isToolName(given) ? given : toolNameOf(given)
    const tool = this.tools?.get(name) ?? (await this.refresh()).get(name)
    return tool !== undefined && caller.rights.allows('call', tool.capability.name) ? tool : undefined
  }

  close (): void {
    this.stopListening()
  }

  private async refresh (): Promise<Map<string, CapabilityTool>> {
    this.isUsed = true
    const capabilities = await this.agent.capabilities().catch(err => {
      this.hasFailed = true
      throw err
    })
    const before = new Map(Array.from(this.tools?.values() ?? [], tool => [tool.capability.name, tool]))
    const tools = new Map<string, CapabilityTool>()
    const warned = new Set(this.unfit)
    this.unfit.clear()
    for (const capability of capabilities) {
      const known = before.get(capability.name)
      const tool = isDeepStrictEqual(known?.capability, capability) ? known : toolOf(capability)
      if (tool !== undefined) { tools.set(tool.definition.name, tool) } else { this.unfit.add(capability.name) }
    }
    for (const name of this.unfit) {
      if (!warned.has(name)) { this.events.emit('warning', { code: 'INVALID_CONFIG', message: `"${name}" is left out of the MCP tools: its provider's schemas are not valid JSON Schema.` }) }
    }
    const isChanged = (this.tools !== undefined || this.hasFailed) && (tools.size !== before.size || [...tools.values()].some(tool => before.get(tool.capability.name) !== tool))
    this.tools = tools
    if (isChanged) { this.onChange() }
    return tools
  }
}
