import { Policy } from '../../node/policy/policy.ts'
import { LEASE } from '../../protocols/limits.ts'
import { retiredBy } from '../../protocols/membership/retirement.ts'
import type { Invariant } from './invariant.ts'
import type { Hub } from '../../bootstrap/interface.ts'
import type { Agent } from '../../node/interface.ts'
import type { Who } from '../../node/policy/subject.ts'
import type { Life } from '../life.ts'
import type { TraceEntry } from '../trace.ts'

/** Each edition of the policy, as its hub wrote it, and which of them each node has. */
class Editions {
  private readonly written = new Map<number, Policy>()
  private readonly held = new Map<string, number>()

  observe (entry: TraceEntry, { node, handle }: Life): string | undefined {
    // Retiring a stolen hub takes back what it wrote.
    if (entry.event === 'document' && retiredBy(entry.name) !== undefined) { this.held.delete(entry.node) }
    const before = this.held.get(entry.node) ?? 0
    if (entry.event === 'policy') {
      // An agent with no folder starts afresh.
      if (entry.counter < before && node.options.dataDir !== false) { return `${entry.node} went back to an older policy` }
      this.held.set(entry.node, entry.counter)
    }
    const counter = this.held.get(entry.node)
    if (node.kind === 'hub' && handle !== undefined && counter !== undefined && (entry.event === 'policy' || entry.event === 'started')) {
      this.written.set(counter, new Policy(counter, (handle as Hub).policy().policies))
    }
  }

  forbid ({ node, capability }: TraceEntry<'run:start'>, caller: Who, provider?: Who): boolean {
    return provider !== undefined && this.written.get(this.held.get(node) ?? 0)?.connects(caller, provider, capability) === false
  }
}

export const permittedRuns: Invariant = {
  promise: 'no handler runs without permission',
  watch () {
    const enrolled = new Map<string, Who>()
    const editions = new Editions()
    const revokedAt = new Map<string, number>()
    const joinedAt = new Map<string, number>()
    return {
      observe (entry, life) {
        const { node, handle } = life
        const wrong = editions.observe(entry, life)
        if (wrong !== undefined) { return wrong }
        if (entry.event === 'member' && entry.state === 'enrolled') { enrolled.set(entry.id, { named: false, roles: [], ...entry }) }
        if (entry.event === 'member' && entry.state === 'revoked' && !revokedAt.has(entry.id)) { revokedAt.set(entry.id, entry.at) }
        if (entry.event === 'hub' && entry.connected) { joinedAt.set(entry.node, entry.at) }
        if (entry.event !== 'run:start' || handle === undefined) { return undefined }
        const { id, name, tenant } = entry.caller
        const ran = `${entry.node} ran "${entry.capability}" for "${name}"`
        const member = enrolled.get(id)
        if (member?.name !== name || member.tenant !== tenant) { return `${ran}, whom no hub enrolled under that name and tenant` }
        if (![(handle as Agent).tenant, ...node.options.allowedTenants ?? []].some(allowed => allowed === tenant || allowed === '*')) { return `${ran}, of the closed tenant "${tenant}"` }
        if (editions.forbid(entry, member, enrolled.get(handle.id))) { return `${ran}, against the policy that it holds` }
        // A provider that joined a hub well after a revocation has surely heard of it.
        if ((joinedAt.get(entry.node) ?? 0) > (revokedAt.get(id) ?? Infinity) + LEASE) { return `${ran}, who was revoked` }
      }
    }
  }
}
