import { LEASE } from '../../protocols/limits.ts'
import type { Invariant } from './invariant.ts'
import type { Agent } from '../../node/interface.ts'

export const permittedRuns: Invariant = {
  promise: 'no handler runs without permission',
  watch () {
    const enrolled = new Map<string, { name: string, tenant: string }>()
    const revokedAt = new Map<string, number>()
    const joinedAt = new Map<string, number>()
    return {
      observe (entry, { node, handle }) {
        if (entry.event === 'member' && entry.state === 'enrolled') { enrolled.set(entry.id, entry) }
        if (entry.event === 'member' && entry.state === 'revoked' && !revokedAt.has(entry.id)) { revokedAt.set(entry.id, entry.at) }
        if (entry.event === 'hub' && entry.connected) { joinedAt.set(entry.node, entry.at) }
        if (entry.event !== 'run:start' || handle === undefined) { return undefined }
        const { id, name, tenant } = entry.caller
        const ran = `${entry.node} ran "${entry.capability}" for "${name}"`
        const member = enrolled.get(id)
        if (member?.name !== name || member.tenant !== tenant) { return `${ran}, whom no hub enrolled under that name and tenant` }
        if (![(handle as Agent).tenant, ...node.options.allowedTenants ?? []].some(allowed => allowed === tenant || allowed === '*')) { return `${ran}, of the closed tenant "${tenant}"` }
        // A provider that joined a hub well after a revocation has surely heard of it.
        if ((joinedAt.get(entry.node) ?? 0) > (revokedAt.get(id) ?? Infinity) + LEASE) { return `${ran}, who was revoked` }
      }
    }
  }
}
