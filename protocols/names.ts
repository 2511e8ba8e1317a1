import { z } from 'zod'
import { quote } from './field-path.ts'
import { ReachError } from './reach-error.ts'

export const DEFAULT_TENANT = 'default'

const NAME_RULE = 'must be 1 to 63 letters, digits and ._:- and start with a letter or digit'

/** Letters of many scripts are written with combining marks. */
export const CAPABILITY_NAME = /^[\p{L}\p{M}\p{N}._:-]{1,200}$/u
export const CAPABILITY_RULE = 'must be 1 to 200 letters, digits and ._:-'

export const capabilityName = z.string().regex(CAPABILITY_NAME, CAPABILITY_RULE)
const PATTERN_RULE = `${CAPABILITY_RULE}; * stands for any text`
export const capabilityPattern = z.string(PATTERN_RULE).refine(name => CAPABILITY_NAME.test(name.replaceAll('*', 'x')), PATTERN_RULE)
/** The name of an agent, a tenant or a role. It also names a folder, so it cannot be `..`. */
export const plainName = z.string().regex(/^[\p{L}\p{N}][\p{L}\p{M}\p{N}._:-]{0,62}$/u, NAME_RULE)
export const namePattern = z.string().regex(/^[\p{L}\p{N}*][\p{L}\p{M}\p{N}._:*-]{0,62}$/u, `${NAME_RULE}; * stands for any text`)
export const peerId = z.string().regex(/^12D3KooW[1-9A-HJ-NP-Za-km-z]{44}$/, 'must be a peer id')

export function checkCapabilityName (name: unknown): void {
  if (typeof name !== 'string' || !CAPABILITY_NAME.test(name)) { throw new ReachError('INVALID_INPUT', `${quote(String(name))} is not a capability name, which ${CAPABILITY_RULE}`) }
}

export function isPattern (pattern: string): boolean {
  return pattern.includes('*')
}

/** `*` stands for any run of characters. Unlike a regular expression, this never backtracks. */
export function matchesPattern (pattern: string, name: string): boolean {
  const [first, ...parts] = pattern.split('*')
  const last = parts.pop()
  if (last === undefined) { return name === pattern }
  let at = first.length
  for (const part of parts) {
    const found = name.indexOf(part, at)
    if (found === -1) { return false }
    at = found + part.length
  }
  return name.startsWith(first) && name.endsWith(last) && at <= name.length - last.length
}
