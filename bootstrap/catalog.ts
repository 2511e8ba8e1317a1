import { Policy } from '../node/policy/policy.ts'
import { isTopicKey } from '../protocols/broadcast/topic.ts'
import { admitsTenant, listedNames } from '../protocols/card.ts'
import { nearCapabilities } from '../protocols/near-names.ts'
import { Vocabulary } from '../protocols/routing-rules.ts'
import type { Entry } from './directory.ts'
import type { Interest, NearName } from '../protocols/directory.ts'
import type { Credential } from '../protocols/membership/credential.ts'

export function isVisible ({ card }: Entry, viewer: string): boolean {
  return admitsTenant(card.credential, card.allowedTenants, viewer)
}

const isOnline = ({ presence }: Entry): boolean => presence === 'online'

/** The directory's entries, by tenant and capability. */
export class Catalog {
  /** A name outside it is kept, and never listed. */
  vocabulary = new Vocabulary()
  policy = new Policy(0, [])
  private readonly providers = new Map<string, Map<string, Set<Entry>>>()

  /** How many of the tenants' capabilities have a provider online. */
  get size (): number {
    return [...this.provided().values()].flat().filter(name => this.vocabulary.allows(name)).length
  }

  /** For each tenant, the capabilities that a member online has on its card, in the vocabulary or not. */
  provided (): Map<string, string[]> {
    return new Map([...this.providers].map(([tenant, byName]) => [tenant, [...byName].filter(([name, entries]) => !isTopicKey(name) && [...entries].some(isOnline)).map(([name]) => name)]))
  }

  /** A tenant's providers that are online. */
  online (tenant: string): Entry[] {
    const entries = new Set<Entry>()
    for (const providers of this.providers.get(tenant)?.values() ?? []) { providers.forEach(entry => entries.add(entry)) }
    return [...entries].filter(isOnline)
  }

  add (entry: Entry): void {
    const { tenant } = entry.card.credential
    const byName = this.providers.get(tenant) ?? new Map<string, Set<Entry>>()
    for (const name of listedNames(entry.card)) { byName.set(name, (byName.get(name) ?? new Set<Entry>()).add(entry)) }
    this.providers.set(tenant, byName)
  }

  remove (entry: Entry): void {
    const { tenant } = entry.card.credential
    const byName = this.providers.get(tenant)
    for (const name of listedNames(entry.card)) {
      byName?.get(name)?.delete(entry)
      if (byName?.get(name)?.size === 0) { byName.delete(name) }
    }
  }

  /** The online providers that a member of tenant `viewer` may see. */
  find ({ tenant, capability }: Interest, viewer: string): Entry[] {
    if (!this.vocabulary.allows(capability)) { return [] }
    return [...this.providers.get(tenant)?.get(capability) ?? []].filter(entry => isOnline(entry) && isVisible(entry, viewer))
  }

  /** Those that are not online, last seen first. */
  absent ({ tenant, capability }: Interest, viewer: string): Entry[] {
    return [...this.providers.get(tenant)?.get(capability) ?? []].filter(entry => entry.presence !== 'online' && isVisible(entry, viewer)).sort((a, b) => b.since - a.since)
  }

  near ({ tenant, capability }: Interest, viewer: Credential): NearName[] {
    if (isTopicKey(capability)) { return [] }
    const count = (name: string): number => this.find({ tenant, capability: name }, viewer.tenant).filter(({ card }) => this.policy.connects(viewer, card.credential, name)).length
    return nearCapabilities(capability, [...this.providers.get(tenant)?.keys() ?? []], 0.5, name => !isTopicKey(name) && count(name) > 0).map(name => ({ capability: name, providers: count(name) }))
  }
}
