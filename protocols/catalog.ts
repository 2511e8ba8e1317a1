import { hash } from 'node:crypto'
import { z } from 'zod'
import { service } from './call/service.ts'
import { admitsTenant, jsonObject } from './card.ts'
import { MiB } from './limits.ts'
import { capabilityName, plainName } from './names.ts'
import { bytes } from './signing.ts'
import { pack } from './value/codec.ts'
import type { Capability, Card } from './card.ts'
import type { Credential } from './membership/credential.ts'

/** Of one tenant's catalog. */
export const MAX_ENTRIES = 20_000
export const MAX_CATALOG_CHARACTERS = 32 * MiB
/** Only the start of a longer text is matched. */
export const MAX_TEXT = 2000
/** Examples of one capability that are read. */
export const MAX_EXAMPLES = 100
/** Tenants whose catalogs one agent keeps. */
export const MAX_CATALOGS = 32

const digest = z.string().max(32)

const WORDING_LENGTH = 16

/** One way in which a capability is described. Providers that use the same words share an entry, which names one of them. */
const entry = z.object({ digest, name: capabilityName, description: z.string(), examples: z.array(z.string()), provider: z.string(), terms: bytes.optional() })

export type CatalogEntry = z.output<typeof entry>

/** What a program needs to call a capability. Matching an intent needs none of it, so it is read only on request. */
export type Terms = Pick<Capability, 'description' | 'input' | 'output' | 'streams' | 'version' | 'idempotent'> & { mcp?: Record<string, unknown> }

export function entryOf ({ name, description = '', examples = [], input, output, streams, version, idempotent, attributes }: Capability, provider: string, withTerms: boolean): CatalogEntry {
  const texts = { name, description: description.slice(0, MAX_TEXT), examples: examples.slice(0, MAX_EXAMPLES).map(example => example.slice(0, MAX_TEXT)) }
  // The other attributes tell replicas apart, and would keep them from sharing an entry.
  const terms = withTerms
    ? pack({ ...description.length > MAX_TEXT && { description }, input, output, ...streams && { streams }, version, idempotent, ...jsonObject.safeParse(attributes?.mcp).success && { mcp: attributes?.mcp as Terms['mcp'] } } satisfies Terms)
    : undefined
  const wording = JSON.stringify(texts) + (terms === undefined ? '' : hash('sha256', terms))
  return { digest: hash('sha256', wording, 'base64url').slice(0, WORDING_LENGTH) + provider.slice(-8), ...texts, provider, terms }
}

/** Equal for entries that differ in their provider alone. */
export function wordingOf ({ digest }: CatalogEntry): string {
  return digest.slice(0, WORDING_LENGTH)
}

export function lengthOf ({ name, description, examples, terms }: { name: string, description: string, examples: readonly string[], terms?: Uint8Array }): number {
  return examples.reduce((sum, example) => sum + example.length, name.length + description.length + (terms?.length ?? 0))
}

interface CallPolicy {
  connects(caller: Credential, provider: Credential, capability: string): boolean
}

export function isCallable (card: Card, name: string, caller: Credential, policy: CallPolicy): boolean {
  const isAdmitted = caller.kind === 'agent' && admitsTenant(card.credential, card.allowedTenants, caller.tenant)
  return isAdmitted && card.capabilities.has(name) && policy.connects(caller, card.credential, name)
}

/** What of a card this caller may call. Every catalog is drawn through here, whether by a hub or by a caller that has none. */
export function callableOn (card: Card, caller: Credential, policy: CallPolicy): Capability[] {
  return [...card.capabilities.values()].filter(({ name }) => isCallable(card, name, caller, policy))
}

/** Besides its capabilities, every provider is in the DHT under this, which is no capability's name. */
export const ANY_CAPABILITY = '*'

/** Answers with the difference between what the member has and a tenant's catalog, so that any hub can answer. */
export const READ_CATALOG = service('$catalog.read', z.object({
  tenant: plainName,
  have: z.array(digest).max(MAX_ENTRIES),
  /** From this hub's last whole answer. If nothing has changed since, nothing is compared. */
  edition: z.number().optional(),
  withTerms: z.boolean().default(false)
}), z.object({
  added: z.array(entry),
  gone: z.array(digest),
  /** Absent if there is more to read. */
  edition: z.number().optional(),
  /** The catalog is past its limits, and this is a part of it. */
  cut: z.boolean().default(false)
}))

/** From the hub, once after each read: the catalog has changed since. */
export const CATALOG_CHANGED = service('$catalog.changed', z.object({ tenant: plainName }), z.unknown())

const match = z.object({ capability: z.string(), confidence: z.number() })

export const intentQuery = z.object({ text: z.string().min(1), tenant: plainName.optional() })

export type IntentQuery = z.output<typeof intentQuery>

/** From a hub to an agent: what its `ask` would do with a text. `capability` is what it would call. */
export const EXPLAIN_INTENT = service('$catalog.explain', intentQuery, z.object({
  matches: z.array(match),
  action: z.enum(['call', 'fallback', 'refuse']),
  capability: z.string().optional(),
  error: z.object({ code: z.string(), message: z.string() }).optional()
}))

export type IntentExplanation = z.output<typeof EXPLAIN_INTENT.reply>
