import { Events } from '../protocols/events.ts'
import { agentOptions } from './agent-options.ts'
import { assemble } from './agent-parts.ts'
import { agentOf } from './agent.ts'
import { Checkup } from './health/checkup.ts'
import { Complaints } from './health/complaints.ts'
import { lazy } from './lazy.ts'
import { checkSettings } from './options.ts'
import { rememberPorts } from './stack/sticky-ports.ts'
import type { Agent, AgentOptions } from './interface.ts'
import type { Member } from './member/member.ts'
import type { Platform } from './platform/platform.ts'
import type { Observatory } from './telemetry/observatory.ts'

/** Builds an agent from its parts, on any platform, and joins it to its network. With `startRelaying` it joins as a relay. */
export async function startAgent (given: AgentOptions, platform: Platform, events = new Events(), startRelaying?: (member: Member, observatory: Observatory) => Promise<void>): Promise<Agent> {
  const options = checkSettings(agentOptions, given, 'createAgent')
  const parts = await assemble(options, platform, events, startRelaying !== undefined)
  const { identity, member, discovery, reachability, router, verbs, provider, tasks, observatory } = parts
  const { clock } = platform
  const agent = agentOf(parts)
  try {
    await observatory.open()
    await startRelaying?.(member, observatory)
    verbs.asking.start()
    new Checkup({ clock, member, publisher: discovery.publisher, provisions: provider.provisions }).start()
    await member.start()
    rememberPorts(parts.listen, member.stack.transportManager.getAddrs(), identity.database)
    await discovery.start()
    await reachability.start()
    provider.recorder = options.record && new (lazy('./recording/recorder.js').Recorder)(options.record, agent, platform, events)
    await tasks.start()
    new Complaints({ clock, events, member, router, reachability, tasks: tasks.control, hub: () => discovery.hubLink.hub }).start()
    observatory.isServing = true
  } catch (err) {
    await agent.stop({ grace: 0 })
    throw identity.explain(err)
  }
  return provider.recorder?.wrap(agent) ?? agent
}
