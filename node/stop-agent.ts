import { z } from 'zod'
import { SECOND } from '../protocols/limits.ts'
import { checkSettings, settings } from './options.ts'
import type { AgentParts } from './agent-parts.ts'
import type { Agent } from './interface.ts'

/** How long a stopping agent's own calls have to settle, once its handlers are done. */
const OWN_CALLS_GRACE = SECOND

const stopOptions = settings({ grace: z.number().nonnegative().or(z.literal(Infinity)).default(Infinity) })

async function shutDown ({ events, identity, member, discovery, provider, tasks, topics, sessions, telemetry, audit, observatory }: AgentParts, grace: number): Promise<void> {
  observatory.isServing = false
  provider.close()
  await tasks.stop(Promise.all([discovery.publisher.leave(), member.callee.drain()]))
  await topics.stop()
  await Promise.all([telemetry, audit].map(async part => part.leave(discovery.hubLink.hub)))
  discovery.stop()
  await member.stop(Math.min(grace, OWN_CALLS_GRACE))
  telemetry.stop()
  audit.stop()
  sessions.stop()
  identity.close()
  events.emit('stop', { name: identity.name })
  await observatory.close()
}

/** An agent's `stop`, which shuts it down once, however often it is called. */
export function stopOf (parts: AgentParts): Agent['stop'] {
  let stopped: Promise<void> | undefined
  return async (options = {}) => {
    const { grace } = checkSettings(stopOptions, options, 'stop')
    // A second stop may have less patience than the first.
    parts.member.callee.leave(grace)
    parts.tasks.hurry(grace)
    parts.topics.hurry(grace)
    return (stopped ??= shutDown(parts, grace))
  }
}
