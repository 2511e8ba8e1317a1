import type { Exposed } from './gateways/expose/interface.ts'
import type { Agent, AgentOptions } from './interface.ts'

/** On the global object, so that it holds for every copy of this package that a program may load, bundled ones too. */
export const STAND_IN = Symbol.for('agent-reach.stand-in')

/** While `reach replay` runs a program, this makes its parts, so that none of them reaches anything live. */
export interface StandIn {
  agent(options: AgentOptions): Promise<Agent>
  hub(): Promise<unknown>
  relay(): Promise<never>
  /** In place of `expose`, whose upstream is live. */
  exposed(): Exposed
}

export function standIn (): StandIn | undefined {
  return (globalThis as { [STAND_IN]?: StandIn })[STAND_IN]
}
