import { hash } from 'node:crypto'
import { join } from 'node:path'
import { nameWithin, readInvite, unwrapped } from '../../protocols/membership/invite.ts'
import { givenInvite } from '../identity/open-identity.ts'
import { startAgent } from '../start-agent.ts'
import type { Agent, AgentOptions } from '../index.ts'
import type { Platform } from '../platform/platform.ts'

/** With no name given, it takes `fallback`, or the nearest that its invite allows. */
export async function startOwnAgent (fallback: string, { name, ...options }: Partial<AgentOptions>, platform: Platform): Promise<Agent> {
  const invite = givenInvite(options, platform)
  return startAgent({ ...options, name: name ?? (typeof invite === 'string' ? nameWithin(readInvite(invite), fallback, fallback) : fallback) }, platform)
}

/**
 * An agent for a client that brought an invite. Its key is kept, so that coming back spends no use of the invite, in a place
 * that only the same caller with the same invite reaches: an agent that has joined once is not asked for a valid invite again.
 */
export async function startGuestAgent (caller: string, { listen, ...options }: Pick<AgentOptions, 'name' | 'dataDir' | 'logger' | 'listen'> & { invite: string }, platform: Platform): Promise<Agent> {
  const home = join(platform.storage.home, 'guests', hash('sha256', JSON.stringify([caller, unwrapped(options.invite)])).slice(0, 32))
  // The gateway's interfaces, since a gateway that was kept off one must not open it, but not its ports.
  const onAnyPort = listen && [...new Set([listen].flat().map(address => address.replace(/\/tcp\/\d+/, '/tcp/0')))]
  return startAgent({ ...options, listen: onAnyPort }, { ...platform, storage: { ...platform.storage, home } })
}
