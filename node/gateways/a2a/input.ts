import { RequestMalformedError } from '@a2a-js/sdk/errors'
import { z } from 'zod'
import { quote } from '../../../protocols/field-path.ts'
import { CAPABILITY_NAME } from '../../../protocols/names.ts'
import { DEFAULT_THRESHOLDS } from '../../intent/thresholds.ts'
import { parseJson } from '../../json.ts'
import { SKILL, fromParts } from './convention.ts'
import type { Caller } from '../core/caller.ts'
import type { Message, Part, SendMessageRequest } from '@a2a-js/sdk'

const objectSchema = z.object({ properties: z.record(z.string(), z.unknown()), required: z.array(z.string()).default([]) })
const stringSchema = z.object({ type: z.literal('string') })

/** The metadata that names a skill. A2A has no rule for it, and clients differ. */
const SKILL_KEYS = [SKILL, 'skillId', 'skill_id', 'capability']
/** Fields that take a whole request, in the client's words. */
const FREE_TEXT = /^(text|message|prompt|query|question|request|input|task|instructions?)$/i

/** The skill that a request names, and the rest of its metadata. */
export function readMetadata ({ message, metadata }: SendMessageRequest): { named: unknown, metadata: Record<string, unknown> } {
  const all: Record<string, unknown> = { ...metadata, ...message?.metadata }
  const key = SKILL_KEYS.find(key => all[key] !== undefined) ?? SKILL
  const { [key]: named, ...rest } = all
  return { named, metadata: rest }
}

function only (kind: 'text' | 'data', parts: Part[]): Part[] {
  return parts.filter(({ content }) => content?.$case === kind)
}

/** Many clients send nothing but text. It may spell the input in JSON, or fill the one field that is needed. A text that chose the skill is a sentence, and no city. */
function fitText (text: string, schema: { type?: unknown } | undefined, textChose: boolean): unknown {
  if (schema?.type === undefined || schema.type === 'string') { return text }
  const { properties = {}, required = [] } = objectSchema.safeParse(schema).data ?? {}
  const fields = required.length > 0 ? required : Object.keys(properties)
  const fits = fields.length === 1 && stringSchema.safeParse(properties[fields[0]]).success && (!textChose || FREE_TEXT.test(fields[0]))
  const filled = fits ? { [fields[0]]: text } : undefined
  if (schema.type === 'object' && !text.trimStart().startsWith('{')) {
    if (fits || fields.length === 0) { return filled ?? {} }
    throw new RequestMalformedError(`this skill takes ${fields.slice(0, 10).map(field => quote(field)).join(', ')}, which text does not give. Send its input as a data part.`)
  }
  try {
    return parseJson(Buffer.from(text), 'the text')
  } catch {
    return filled ?? text
  }
}

/** Where data comes with text, the text says what is wanted, and the data is the input. */
function inputOf (parts: Part[], schema: object | undefined, textChose: boolean): unknown {
  const [texts, data] = [only('text', parts), only('data', parts)]
  if (data.length === 1 && texts.length === parts.length - 1 && (textChose || schema !== undefined)) { return fromParts(data) }
  const value = fromParts(parts)
  return typeof value === 'string' && data.length === 0 ? fitText(value, schema, textChose) : value
}

async function intended (caller: Caller, { parts }: Message, signal: AbortSignal): Promise<string> {
  const text = only('text', parts).map(({ content }) => content?.value).join('\n').trim()
  // Text may ask for a skill whose provider is away, and must not then go to the one that is left.
  const skills = text === '' ? await caller.capabilities({ signal }) : []
  if (skills.length === 1) { return skills[0].name }
  const matches = text === '' ? [] : await caller.match(text, { signal })
  if (matches.length > 0 && matches[0].confidence >= DEFAULT_THRESHOLDS.call) { return matches[0].capability }
  const near = matches.slice(0, 3).map(({ capability }) => `"${capability}"`).join(', ')
  throw new RequestMalformedError(`it is not clear which skill this message is for. Put the skill's id in its metadata, as "${SKILL}".${near === '' ? '' : ` The nearest are ${near}.`}`)
}

/** The capability that a message is for, and its input. */
export async function readMessage (caller: Caller, message: Message, request: SendMessageRequest, signal: AbortSignal): Promise<{ capability: string, input: unknown }> {
  const { named } = readMetadata(request)
  if (named !== undefined && (typeof named !== 'string' || !CAPABILITY_NAME.test(named))) { throw new RequestMalformedError(`"${SKILL}" in the metadata must be a skill's id.`) }
  const capability = named ?? await intended(caller, message, signal)
  const skill = (await caller.find(capability)).at(0)
  // A task waits for a provider without end, which a client that is held meanwhile would not want of a misspelt name.
  if (skill === undefined && request.configuration?.returnImmediately !== true) {
    throw new RequestMalformedError(`nobody provides the skill ${quote(capability)} now. The agent card lists the skills. With returnImmediately, the task waits for a provider.`)
  }
  return { capability, input: inputOf(message.parts, skill?.input, named === undefined) }
}
