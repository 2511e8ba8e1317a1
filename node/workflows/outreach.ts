import type { AgentParts } from '../agent-parts.ts'
import type { Asking } from '../intent/asking.ts'
import type { ProvideOptions, Provided } from '../interface.ts'
import type { HandlerContext } from '../providing/context.ts'
import type { Tasks } from '../tasks/tasks.ts'

/** All that a workflow does with other agents, so that a recording or a replay can stand in between. */
export interface Outreach extends Pick<Tasks, 'submit'>, Pick<Asking, 'resolve'> {
  provide(name: string, options: ProvideOptions, handler: (input: unknown, ctx: HandlerContext) => unknown): Promise<Provided>
}

export function outreachOf ({ tasks, verbs: { asking }, provider }: AgentParts): Outreach {
  return { submit: tasks.submit.bind(tasks), resolve: asking.resolve.bind(asking), provide: async (name, options, handler) => provider.provide({ name, options, handler }) }
}
