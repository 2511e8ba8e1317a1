import { z } from 'zod'
import { addressList } from './address.ts'
import { cardTopics, topicKeys } from './broadcast/topic.ts'
import { asBuffer } from './bytes.ts'
import { service } from './call/service.ts'
import { cardClaim, keyOfClaim } from './claim.ts'
import { MAX_CAPABILITIES, MAX_CARD_BYTES, MiB } from './limits.ts'
import { denial } from './membership/trust.ts'
import { capabilityName } from './names.ts'
import { ReachError } from './reach-error.ts'
import { SignedKind, bytes } from './signing.ts'
import { RELIABILITIES } from './task.ts'
import type { CardTopics } from './broadcast/topic.ts'
import type { CardClaim } from './claim.ts'
import type { Credential } from './membership/credential.ts'
import type { Trust } from './membership/trust.ts'
import type { SigningKey } from './signing.ts'

/** Checked by shape alone: a copy would be slow for large schemas, and would lose a key named `__proto__`. */
export const jsonObject = z.custom<Record<string, unknown>>(value => typeof value === 'object' && value !== null && !Array.isArray(value), 'must be an object')

export const timeLimit = z.union([z.number().positive(), z.literal(Infinity)], 'must be a number of milliseconds above 0, or Infinity')

export const breakerShape = {
  failureRate: z.number().positive().max(1).optional(),
  window: z.number().positive().optional(),
  consecutive: z.number().int().positive().optional(),
  cooldown: z.number().positive().optional()
}

export const capability = z.object({
  name: capabilityName,
  description: z.string().optional(),
  examples: z.array(z.string()).optional(),
  /** JSON Schemas. */
  input: jsonObject.optional(),
  output: jsonObject.optional(),
  /** `output` then describes each item, and a call gives an array of them. */
  streams: z.boolean().optional(),
  version: z.string().max(256).optional(),
  attributes: jsonObject.optional(),
  idempotent: z.boolean().optional(),
  timeout: timeLimit.optional(),
  weight: z.number().min(1e-6).max(1e6).optional(),
  concurrency: z.number().int().positive().optional(),
  breaker: z.union([z.literal(false), z.object(breakerShape)]).optional(),
  reliability: z.enum(RELIABILITIES).optional(),
  keys: z.literal('per-store').optional(),
  /** The store that holds its durable tasks, unless that is the agent's own folder. */
  store: z.string().max(64).optional(),
  /** It keeps failing its probes, so callers take it as a last resort. */
  unwell: z.literal(true).optional()
})

export type Capability = z.output<typeof capability>

const content = z.object({
  credential: bytes,
  /** The highest wins, so that cards merge with no leader. */
  seq: z.number().int(),
  addresses: addressList,
  capabilities: z.array(capability).max(MAX_CAPABILITIES),
  topics: cardTopics.optional(),
  claims: z.array(cardClaim).max(MAX_CAPABILITIES).optional(),
  /** Other tenants that may see and call this agent. `*` is all. */
  allowedTenants: z.array(z.string()).default([])
})

const CARD = new SignedKind('card', 1, content)

/** What an agent says of itself, under its own signature. */
export interface Card {
  id: string
  credential: Credential
  seq: number
  addresses: string[]
  capabilities: Map<string, Capability>
  topics?: CardTopics
  claims?: CardClaim[]
  allowedTenants: string[]
  signed: Buffer
}

/** Asks an agent for its card. The DHT only hints at who provides; the card is the truth. */
export const GET_CARD = service('$card.get', z.unknown(), z.object({ card: bytes }))

export function signCard (fields: Omit<Card, 'id' | 'signed'>, key: SigningKey): Card {
  const signed = CARD.sign({ ...fields, credential: fields.credential.signed, capabilities: [...fields.capabilities.values()] }, key)
  return { ...fields, id: key.id, signed }
}

/** Checks the signature and the chain behind it, and that its agent is a member still. Expiry is left to the greeting, which sees the newest credential. */
export function openCard (signed: Uint8Array, trust: Trust): Card {
  const card = readCard(signed, trust)
  trust.checkNotVoid(card.credential)
  return card
}

/** As `openCard`, for an agent that may be a member no more. */
export function readCard (signed: Uint8Array, trust: Trust): Card {
  if (signed.length > MAX_CARD_BYTES) { throw new ReachError('TOO_LARGE', `a card may take at most ${MAX_CARD_BYTES / MiB} MiB.`) }
  const { content, signer } = CARD.open(signed)
  const credential = trust.openCredential(content.credential)
  if (credential.id !== signer) { throw denial('stranger', `the card of "${credential.name}" is signed by another key.`) }
  const capabilities = new Map((credential.provide ? content.capabilities : []).map(offered => [offered.name, offered]))
  return { ...content, id: signer, credential, capabilities, claims: credential.provide ? content.claims : undefined, signed: asBuffer(signed) }
}

/** What the directory lists a card under, beside its capabilities. */
export function otherKeys ({ topics, claims = [] }: Pick<Card, 'topics' | 'claims'>): string[] {
  return [...topicKeys(topics), ...claims.map(({ name }) => keyOfClaim(name))]
}

/** What the directory lists a card under. */
export function listedNames (card: Card): string[] {
  return [...card.capabilities.keys(), ...otherKeys(card)]
}

export function admitsTenant (provider: { tenant: string }, allowedTenants: readonly string[], tenant: string): boolean {
  return provider.tenant === tenant || allowedTenants.includes(tenant) || allowedTenants.includes('*')
}
