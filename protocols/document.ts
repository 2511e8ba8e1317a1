import { z } from 'zod'
import { asBuffer } from './bytes.ts'
import { service } from './call/service.ts'
import { describedHub } from './hubs.ts'
import { MiB } from './limits.ts'
import { networkOf } from './membership/credential.ts'
import { MAX_RETIRED_HUBS, retiredBy, retirementBody } from './membership/retirement.ts'
import { peerId } from './names.ts'
import { ReachError } from './reach-error.ts'
import { SignedKind, bytes } from './signing.ts'
import type { Trust } from './membership/trust.ts'

export const MAX_DOCUMENTS = 256
export const MAX_DOCUMENT_BYTES = 4 * MiB

const name = z.string().min(1).max(128)
const counter = z.number().int().nonnegative()
const content = z.object({ name, counter, body: z.unknown(), certificate: bytes })

/** A hub's word to the whole network, such as its policy. Each name has one newest document. */
export const DOCUMENT = new SignedKind('document', 1, content)

const edition = z.object({ name, counter, hub: peerId })

export type Edition = z.output<typeof edition>

export interface Document extends Edition {
  body: unknown
  signed: Buffer
}

/** By counter, then by hub id, so that all members pick the same one with no leader. */
export function isNewer (a: Edition, b: Edition | undefined): boolean {
  return b === undefined || a.counter > b.counter || (a.counter === b.counter && a.hub > b.hub)
}

/** Throws unless a hub of this network signed it, or for a retirement the root key. */
export function openDocument (signed: Uint8Array, trust: Trust): Document {
  if (signed.length > MAX_DOCUMENT_BYTES) { throw new ReachError('TOO_LARGE', `a document may take at most ${MAX_DOCUMENT_BYTES / MiB} MiB.`) }
  const { content: { name, counter, body, certificate }, signer } = DOCUMENT.open(signed)
  if (retiredBy(name) === undefined) {
    trust.checkHub(signer, certificate)
    if ((describedHub(name) ?? signer) !== signer) { throw new Error('only a hub says where it is') }
  } else {
    if (networkOf(signer) !== trust.network) { throw new Error('only the root key retires a hub') }
    retirementBody.parse(body)
  }
  return { name, counter, hub: signer, body, signed: asBuffer(signed) }
}

const MAX_NAMES = MAX_DOCUMENTS + MAX_RETIRED_HUBS
const documents = z.array(bytes).max(MAX_NAMES)

/** Between any two members. The asker says what it has, and each gives the other what it lacks. */
export const TRADE = service('$documents.trade', z.object({ have: z.array(edition).max(MAX_NAMES), documents }), z.object({ want: z.array(name).max(MAX_NAMES), documents }))
