import type { ProbeReport } from './alerts/prober.ts'
import type { RelayLoad } from './relay/interface.ts'
import type { Capability } from '../protocols/card.ts'
import type { Presence } from '../protocols/directory.ts'

export interface NameGroup {
  tenant: string
  names: string[]
}

export interface AgentReport {
  id: string
  name: string
  tenant: string
  roles: string[]
  state: Presence
  /** The hub that it last joined. */
  hub: string
  /** When the state last changed. */
  since: string
  addresses: string[]
  capabilities: string[]
  /** Only for a provider that has joined this hub. */
  probe?: ProbeReport
}

export type RelayReport = Pick<AgentReport, 'id' | 'name' | 'state' | 'addresses'>

export interface CapabilityReport extends Omit<Capability, 'attributes' | 'version' | 'unwell'> {
  tenant: string
  providers: Array<{ id: string, name: string, version?: string, attributes: Record<string, unknown> }>
}

export interface HubReport {
  id: string
  addresses: string[]
  connected: boolean
}

export interface HubStatus {
  id: string
  network: string
  addresses: string[]
  /** In milliseconds. */
  uptime: number
  members: number
  revoked: number
  holdsRootKey: boolean
  /** In the whole network. */
  agents: Record<Presence, number>
  /** How many of those are joined to this hub. */
  joined: number
  /** The network's other hubs. */
  hubs: HubReport[]
  /** The relays that are not hubs. */
  relays: RelayReport[]
  /** The agents that keep the directory going when no hub is left. */
  dhtServers: string[]
  capabilities: number
  /** Capability names that seem to mean the same. None with a vocabulary. */
  lookAlikes: NameGroup[]
  /** Names that members provide and hubs do not list. */
  outsideVocabulary: NameGroup[]
  /** What it carries as a relay. */
  relay: RelayLoad
  /** How much each bound has turned away. */
  refusals: Record<string, number>
}
