import { z } from 'zod'
import { addressList } from './address.ts'
import { service } from './call/service.ts'
import { hubAddress } from './membership/invite.ts'
import type { EventMap } from './events.ts'
import type { Credential } from './membership/credential.ts'

/** libp2p's circuit relay v2. They are named here so that an agent that needs no relay never loads it. */
export const HOP_PROTOCOL = '/libp2p/circuit/relay/0.2.0/hop'
export const STOP_PROTOCOL = '/libp2p/circuit/relay/0.2.0/stop'

/** How many circuits one member may have opened through one relay. */
export const MAX_CIRCUITS = 512
/** How many may end at one member. Each is a stream, and yamux allows a connection 1,000. */
export const MAX_INBOUND_CIRCUITS = 900
export const MAX_RELAYS = 64
/** How many of a member's addresses a hub tries. */
export const MAX_CHECKED = 8

export const relayList = z.array(hubAddress).max(MAX_RELAYS)

/** From a member to its hub: the relays that are not hubs, and the hub's wall clock. */
export const SURVEY = service('$relay.survey', z.unknown(), z.object({ relays: relayList, now: z.number() }))

/** Any member answers. It keeps a connection to a relay in the tables of the NATs on its way. */
export const PING = service('$path.ping', z.unknown(), z.unknown())

/** Asks a hub to dial the member. `announced` says that an operator wrote the addresses, and should hear if none works. */
export const CHECK_ADDRESSES = service('$path.check', z.object({ addresses: addressList, announced: z.boolean() }), z.object({ reached: addressList }))

/** Both the member and its hub tell their operators. */
export function wrongAnnounce ({ name, kind }: Credential, failed: string[], isDialable: boolean): EventMap['warning'] {
  const meanwhile = isDialable || kind !== 'agent' ? '' : ' Calls reach it through a relay meanwhile.'
  return { code: 'UNREACHABLE', message: `"${name}" announces ${failed.join(' and ')}, where the hub cannot reach it.${meanwhile} Correct its announce setting, or open the port.` }
}
