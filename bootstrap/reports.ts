import type { Prober } from './alerts/prober.ts'
import type { Directory } from './directory.ts'
import type { AgentRef, AgentReport, CapabilityReport, RelayReport } from './interface.ts'

const byText = (a: string, b: string): number => a < b ? -1 : Number(a > b)

export function byAgent (a: AgentRef, b: AgentRef): number {
  return byText(a.tenant, b.tenant) || byText(a.name, b.name) || byText(a.id, b.id)
}

export function agentReports ({ entries }: Directory, prober: Prober): AgentReport[] {
  return [...entries.values()]
    .filter(({ card }) => card.credential.kind === 'agent')
    .map(({ card: { id, credential: { name, tenant, roles }, addresses, capabilities }, presence, since, hub }) => (
      { id, name, tenant, roles: [...roles], state: presence, hub, since: new Date(since).toISOString(), addresses: [...addresses], capabilities: [...capabilities.keys()], probe: prober.report(id) }
    ))
    .sort(byAgent)
}

export function relayReports ({ relays }: Directory): RelayReport[] {
  return [...relays]
    .map(({ card: { id, credential: { name }, addresses }, presence }) => ({ id, name, state: presence, addresses: [...addresses] }))
    .sort((a, b) => byText(a.name, b.name) || byText(a.id, b.id))
}

/** Each tenant's capabilities that have a provider online, described as the first of those describes them. */
export function capabilityReports ({ entries, catalog }: Directory): CapabilityReport[] {
  const reports = new Map<string, CapabilityReport>()
  for (const { card: { id, credential, credential: { name, tenant }, capabilities }, presence } of entries.values()) {
    for (const { attributes = {}, version, unwell, ...described } of presence === 'online' ? capabilities.values() : []) {
      if (!catalog.vocabulary.allows(described.name) || !catalog.policy.mayProvide(credential, described.name)) { continue }
      const key = `${tenant}/${described.name}`
      const report = reports.get(key) ?? { ...described, tenant, providers: [] }
      report.providers.push({ id, name, version, attributes })
      reports.set(key, report)
    }
  }
  return structuredClone([...reports].sort(([a], [b]) => byText(a, b)).map(([, report]) => report))
}
