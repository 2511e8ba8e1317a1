import { z } from 'zod'
import { chain } from '../../protocols/call/handoff.ts'
import { jsonObject } from '../../protocols/card.ts'
import { MAX_CONTEXT_BYTES, MAX_METADATA_BYTES } from '../../protocols/limits.ts'
import { ownership, sessionId } from '../../protocols/session.ts'
import { bytes } from '../../protocols/signing.ts'
import { decode, encode } from '../../protocols/value/codec.ts'
import { callback } from '../options.ts'
import { sessionSetting } from '../sessions/sessions.ts'
import type { Place } from '../sessions/place.ts'

const METADATA = { name: 'options.metadata', invalid: 'INVALID_INPUT', maxBytes: MAX_METADATA_BYTES } as const
const CONTEXT = { ...METADATA, name: 'options', maxBytes: MAX_CONTEXT_BYTES }

/** The options that make a call's context. */
export const contextShape = { session: sessionSetting.optional(), metadata: jsonObject.optional() }

/** The options that place work in a trace. */
export const traceShape = { traceparent: z.string().optional(), tracestate: z.string().optional(), onTrace: callback<(traceId: string) => void>().optional() }

const callContext = z.object({
  session: sessionId.optional(),
  owner: ownership.optional(),
  metadata: jsonObject.optional(),
  handoff: z.object({ chain, context: bytes.optional() }).optional()
})

/** What travels beside a call's input. */
export type CallContext = z.output<typeof callContext>

export function writeContext (session: Place | undefined, { metadata, tenant }: Pick<CallContext, 'metadata'> & { tenant?: string }, handoff?: CallContext['handoff']): Uint8Array | undefined {
  if (metadata !== undefined) { encode(metadata, METADATA) }
  if (session === undefined && handoff === undefined) { return metadata && encode({ metadata }, CONTEXT) }
  return encode({ session: session?.id, owner: session?.carried(tenant), metadata, handoff }, CONTEXT)
}

export function readContext (bytes: Uint8Array | undefined): CallContext {
  return bytes === undefined ? {} : callContext.parse(decode(bytes))
}
