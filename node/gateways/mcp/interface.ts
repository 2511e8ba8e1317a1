import type { Listener } from '../../../protocols/events.ts'
import type { Agent, AgentOptions } from '../../index.ts'

export interface McpOptions {
  /** `search` offers one tool that finds capabilities and one that calls them, however many there are. Default: `all`, a tool for each. */
  mcpTools?: 'all' | 'search'
}

export interface McpStdioOptions extends McpOptions, Partial<Pick<AgentOptions, 'name' | 'invite' | 'listen' | 'announce' | 'dataDir' | 'adapters'>> {
  /** An agent of yours to act as, which is then left running. Default: one that it starts, named `gateway`. */
  agent?: Agent
  /** Ends the serving, as the end of the input does. */
  signal?: AbortSignal
  /** Told why it has not joined yet, among other things. It must not write to standard output. */
  onWarning?: Listener<'warning'>
}
