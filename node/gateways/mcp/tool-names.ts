import { hash } from 'node:crypto'

/** The narrowest rule among the model APIs that clients pass tool names on to. */
const ACCEPTED = /^[\w-]{1,64}$/
const DOT = '--'
/** What clients refuse, and a `-` or `_` that would read as the start of a dot or of an escape. */
const UNSPELLED = /(?:[^\w.-]|-(?=[.-])|_(?=x(?:[0-9a-f]{4})+[^0-9a-zA-Z]))+/g
const SPELLED = /--|_x((?:[0-9a-f]{4})+)_/g
const DIGEST_LENGTH = 16
/** An escape that starts with NUL, which no capability's name holds. */
const DIGEST_MARK = '0000'

const escaped = (hex: string): string => `_x${hex}_`

export function isToolName (name: string): boolean {
  return ACCEPTED.test(name)
}

/**
 * The MCP tool of a capability. A dot becomes `--`, and what else clients refuse becomes `_x`, its UTF-16 in hex, and `_`.
 * A name that is then too long ends in a digest. It never depends on what else is provided.
 */
export function toolNameOf (capability: string): string {
  const spelled = capability.replace(UNSPELLED, run => escaped(Buffer.from(run, 'utf16le').swap16().toString('hex'))).replaceAll('.', DOT)
  if (isToolName(spelled)) { return spelled }
  const digest = escaped(DIGEST_MARK + hash('sha256', capability).slice(0, DIGEST_LENGTH))
  return capability.replace(/[^0-9a-zA-Z]+/g, '-').slice(0, 64 - digest.length) + digest
}

/** The inverse of `toolNameOf`. Undefined for a name with a digest, which only the list of tools leads back from. */
export function capabilityOf (tool: string): string | undefined {
  const name = tool.replace(SPELLED, (_, hex?: string) => hex === undefined ? '.' : Buffer.from(hex, 'hex').swap16().toString('utf16le'))
  return name.includes('\0') ? undefined : name
}
