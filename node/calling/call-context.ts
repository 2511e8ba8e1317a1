import { z } from 'zod'
import { jsonObject } from '../../protocols/card.ts'
import { MAX_METADATA_BYTES } from '../../protocols/limits.ts'
import { decode, encode } from '../../protocols/value/codec.ts'

export const callContext = z.object({ session: z.string().min(1).max(256).optional(), metadata: jsonObject.optional() })

/** What travels beside a call's input. */
export type CallContext = z.output<typeof callContext>

export function writeContext (session: string | undefined, metadata: CallContext['metadata']): Uint8Array | undefined {
  if (session === undefined && metadata === undefined) { return undefined }
  return encode({ session, metadata }, { name: 'options', invalid: 'INVALID_INPUT', maxBytes: MAX_METADATA_BYTES })
}

export function readContext (bytes: Uint8Array | undefined): CallContext {
  return bytes === undefined ? {} : callContext.parse(decode(bytes))
}
