import { hash } from 'node:crypto'
import { join as joinPath } from 'node:path'
import { localHub } from '../node/identity/local-hub.ts'
import { systemPlatform } from '../node/platform/system.ts'
import { startAgent } from '../node/start-agent.ts'
import { nameWithin, readInvite } from '../protocols/membership/invite.ts'
import { DEFAULT_TENANT } from '../protocols/names.ts'
import { ReachError, codeOf } from '../protocols/reach-error.ts'
import { COMMAND_NAME } from './command-name.ts'
import type { HubClient } from './hub-client.ts'
import type { Settings } from './settings/schema.ts'
import type { ProofOptions } from '../node/identity/proof-files.ts'
import type { Agent } from '../node/interface.ts'

function place (key: string): string {
  return joinPath(systemPlatform().storage.home, 'commands', hash('sha256', key).slice(0, 16))
}

/**
 * Commands keep their keys apart from agents', so that neither takes the other's, and apart by invite, so that a revoked key
 * is left behind with the invite that it closed. Those that run at once are replicas, and take the lowest free folder.
 */
async function joinWith (text: string, proofs: ProofOptions = {}): Promise<Agent> {
  const invite = readInvite(text)
  const { storage } = systemPlatform()
  const told = `${place(JSON.stringify([invite.id, proofs]))}.name`
  const name = nameWithin(invite, COMMAND_NAME, 'cli')
  const start = async (name: string): Promise<Agent> => startAgent({ name, invite: text, listen: [], ...proofs }, systemPlatform({ ...process.env, REACH_HOME: place(invite.id) }))
  return start(storage.read(told) ?? name).catch(async (err: ReachError) => {
    // Only a hub knows which name an issuer's claims give, and it says so by refusing another.
    if (typeof err.details?.name !== 'string') { throw err }
    storage.write(told, err.details.name)
    return start(err.details.name)
  })
}

/** Whoever has the token may join any tenant. The invite is kept, and with it the identity, until it stops working. */
async function joinByToken (hub: HubClient, tenant: string): Promise<Agent> {
  const { storage } = systemPlatform()
  const { network, addresses } = await hub.get<{ network: string, addresses: string[] }>('status')
  const path = `${place(JSON.stringify([network, tenant, addresses]))}.invite`
  const kept = storage.read(path)
  try {
    if (kept !== undefined) { return await joinWith(kept) }
  } catch (err) {
    if (codeOf(err) !== 'DENIED') { throw err }
  }
  const { invite } = await hub.post<{ invite: string }>('invites', { name: `${COMMAND_NAME}*`, tenant, provide: false, ttl: 'never' })
  storage.write(path, invite)
  return joinWith(invite)
}

/** Joins as a caller that listens nowhere. `isInviteTyped` tells an invite given to this command from one meant for the agents around it. */
export async function join ({ invite, url, tenant = DEFAULT_TENANT, tokenFile, certFile, keyFile }: Settings, isInviteTyped: boolean, hub: () => Promise<HubClient>): Promise<Agent> {
  if (invite !== undefined && (isInviteTyped || readInvite(invite).uses === null)) { return joinWith(invite, { tokenFile, certFile, keyFile }) }
  const local = url === undefined ? localHub(systemPlatform().storage) : undefined
  if (invite !== undefined && url === undefined && local?.network !== readInvite(invite).network) {
    throw new ReachError('INVALID_CONFIG', 'the invite in the settings admits only so many keys, and may be meant for an agent. To spend one on this command, pass it as --invite.')
  }
  return local !== undefined && tenant === DEFAULT_TENANT ? joinWith(local.invite) : joinByToken(await hub(), tenant)
}
