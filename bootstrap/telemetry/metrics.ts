import { by, gauge } from '../../node/telemetry/exposition.ts'
import { concern } from '../../protocols/alerts.ts'
import { SECOND } from '../../protocols/limits.ts'
import type { Metric } from '../../node/telemetry/exposition.ts'
import type { Alert, HubStatus, RelayLoad } from '../interface.ts'

export function relayMetrics ({ reservations, circuits }: RelayLoad): Metric[] {
  return [
    gauge('reach_relay_reservations', 'Members that can be reached through this relay.', reservations),
    gauge('reach_relay_circuits', 'Connections that it carries.', circuits)
  ]
}

export function hubMetrics (status: HubStatus, alerts: Alert[]): Metric[] {
  const linked = status.hubs.filter(({ connected }) => connected).length
  const raised = concern.shape.kind.options.map(kind => [kind, alerts.filter(alert => alert.kind === kind && alert.cleared === undefined).length])
  return [
    gauge('reach_hub_uptime_seconds', 'Since this hub started.', status.uptime / SECOND),
    gauge('reach_directory_agents', 'The agents of the whole network.', by('state', status.agents)),
    gauge('reach_directory_joined', 'Those that are joined to this hub.', status.joined),
    gauge('reach_directory_capabilities', 'The capabilities that have a provider.', status.capabilities),
    gauge('reach_directory_members', 'The keys that have enrolled.', status.members),
    gauge('reach_directory_revoked', 'Those that are revoked.', status.revoked),
    gauge('reach_directory_hubs', 'The network\'s other hubs.', by('state', { linked, lost: status.hubs.length - linked })),
    gauge('reach_directory_relays', 'The relays that are online, besides hubs.', status.relays.filter(({ state }) => state === 'online').length),
    gauge('reach_alerts', 'The alerts that stand.', by('kind', Object.fromEntries(raised))),
    ...relayMetrics(status.relay)
  ]
}
