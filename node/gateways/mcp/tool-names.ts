import { hash } from 'node:crypto'

/** The narrowest rule among the model APIs that clients pass tool names on to. */
const ACCEPTED = /^[\w-]{1,64}$/
const DOT = '--'
const DIGEST_LENGTH = 16
const DIGESTED = new RegExp(`_[0-9a-f]{${DIGEST_LENGTH}}$`)

/**
 * A name that clients accept stays as it is, and a dot becomes `--`. Where that would not read back as the same capability,
 * the name is what is legible of it and a digest, and the list of tools leads back. It never depends on what else is provided.
 */
export function toolNameOf (capability: string): string {
  const spelled = capability.replaceAll('.', DOT)
  if (ACCEPTED.test(spelled) && !DIGESTED.test(spelled) && capabilityOf(spelled) === capability) { return spelled }
  const legible = spelled.replace(/[^\w-]+/g, '_').slice(0, 63 - DIGEST_LENGTH)
  return `${legible}_${hash('sha256', capability).slice(0, DIGEST_LENGTH)}`
}

/** The inverse of `toolNameOf`, for a name without a digest. */
export function capabilityOf (tool: string): string {
  return tool.replaceAll(DOT, '.')
}
