import { createHash } from 'node:crypto'
import { z } from 'zod'
import { bytes } from '../signing.ts'
import type { CredentialContent } from './credential.ts'

/** Over a network's whole life. Each stays with every member for good. */
export const MAX_RETIRED_HUBS = 256
/** What fits in a document. */
export const MAX_UPHELD = 250_000

const PREFIX = 'retired:'
/** The thief knows the marks, and must not be able to find other terms with one of them. */
const MARK_BYTES = 16

/** The root key's word that a hub is one no more, and on what of its work stands. The rest is void, whatever date it bears. */
export const retirementBody = z.object({
  at: z.number(),
  /** The marks of the memberships and revocations that stand, in order, end to end. */
  upheld: bytes.refine(({ length }) => length % MARK_BYTES === 0),
  /** The documents that stand until they are replaced, each with the least counter that replaces it. */
  floors: z.array(z.tuple([z.string(), z.number()])).transform(pairs => new Map(pairs))
})

export type Retirement = z.output<typeof retirementBody>

/** All that a credential says of its member. Renewing it as it is changes none of this. */
export type Terms = Pick<CredentialContent, 'id' | 'kind' | 'name' | 'named' | 'tenant' | 'roles' | 'provide' | 'invite' | 'attested'>

export function retirementDocument (hub: string): string {
  return PREFIX + hub
}

/** The hub that a document of this name retires, if it is a retirement. */
export function retiredBy (name: string): string | undefined {
  return name.startsWith(PREFIX) ? name.slice(PREFIX.length) : undefined
}

function mark (fields: unknown[]): Buffer {
  return createHash('sha256').update(JSON.stringify(fields)).digest().subarray(0, MARK_BYTES)
}

export function termsMark ({ id, kind, name, named, tenant, roles, provide, invite, attested }: Terms): Buffer {
  return mark(['member', id, kind, name, named, tenant, roles, provide, invite, ...attested === undefined ? [] : [attested.issuer, attested.kind, attested.subject, attested.roles]])
}

export function revocationMark (id: string): Buffer {
  return mark(['revocation', id])
}

export const markSchema = bytes.refine(({ length }) => length === MARK_BYTES)

export function joinMarks (marks: Buffer[]): Buffer {
  return Buffer.concat(marks.toSorted(Buffer.compare))
}

export function upholds ({ upheld }: Retirement, wanted: Buffer): boolean {
  for (let low = 0, high = upheld.length / MARK_BYTES; low < high;) {
    const middle = (low + high) >>> 1
    const order = wanted.compare(upheld, middle * MARK_BYTES, (middle + 1) * MARK_BYTES)
    if (order === 0) { return true }
    if (order < 0) { high = middle } else { low = middle + 1 }
  }
  return false
}
