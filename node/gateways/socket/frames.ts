import { z } from 'zod'
import { jsonObject } from '../../../protocols/card.ts'
import { quote } from '../../../protocols/field-path.ts'
import { ReachError, messageOf } from '../../../protocols/reach-error.ts'
import { checkNesting, checkNumbers } from '../../json.ts'
import { checkSettings, settings } from '../../options.ts'

export const PROTOCOL = 'reach.v1'

const requestId = z.union([z.int(), z.string().max(128)], 'must be a whole number, or a short text')
const text = z.string().default('')

/** Every field of every frame that a client sends. Each verb checks the values of its own. */
const clientFrame = settings({
  type: z.string(),
  id: requestId.optional(),
  run: z.int().optional(),
  parent: z.int().optional(),
  traceparent: z.string().optional(),
  tracestate: z.string().optional(),
  window: z.int().positive().optional(),
  count: z.int().positive().optional(),
  capability: text,
  text,
  topic: text,
  task: text,
  name: text,
  invite: text,
  key: text,
  session: z.string().optional(),
  input: z.unknown().optional(),
  value: z.unknown().optional(),
  options: jsonObject.optional(),
  error: z.object({ code: z.string().optional(), message: z.string(), retryable: z.boolean().optional(), details: jsonObject.optional() }).optional()
})

export type Frame = z.output<typeof clientFrame>
export type RequestId = z.output<typeof requestId>

/** A frame that cannot be used fails the request or run that it names, if that much can be read. */
export type Reading = { frame: Frame, fault?: undefined } | { fault: ReachError, id?: RequestId, run?: number }

/** Throws for one that is nested too deeply to be read at all. */
export function readFrame (bytes: Buffer): Reading {
  checkNesting(bytes, 'a frame')
  const json = bytes.toString()
  let value: Partial<Record<keyof Frame, unknown>> | null | undefined
  try {
    value = JSON.parse(json)
    checkNumbers(json, value, 'a frame')
    return { frame: checkSettings(clientFrame, value, 'a frame') }
  } catch (err) {
    const fault = new ReachError('INVALID_INPUT', value === undefined ? `a frame is not JSON: ${messageOf(err)}.` : messageOf(err))
    return { fault, id: requestId.safeParse(value?.id).data, run: z.int().safeParse(value?.run).data }
  }
}

export function unknownType (type: string, known: string[]): ReachError {
  return new ReachError('INVALID_INPUT', `${quote(type)} is not a type of frame here. The types are ${known.join(', ')}.`)
}
