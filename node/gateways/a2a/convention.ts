/**
 * How A2A content crosses the network, in both directions. Text is a string, data is itself, and nameless bytes are bytes.
 * Anything richer is `{ parts }` or `{ artifacts }`, in A2A's own JSON. A context is a session, and a working status's message is progress.
 */
import { Artifact, Part } from '@a2a-js/sdk'
import { z } from 'zod'
import { asBuffer } from '../../../protocols/bytes.ts'
import { toJson } from '../../json.ts'

/** A2A has no field that chooses a skill, so its id goes under this key in a message's metadata. */
export const SKILL = 'skill'

const about = { filename: z.string().optional(), mediaType: z.string().optional(), metadata: z.record(z.string(), z.unknown()).optional() }

const partList = z.array(z.union([
  z.strictObject({ text: z.string(), ...about }),
  z.strictObject({ raw: z.base64(), ...about }),
  z.strictObject({ url: z.string(), ...about }),
  z.strictObject({ data: z.json(), ...about })
])).min(1)

/** Strict, so that a user's own field named `parts` or `artifacts` stays data. */
const richParts = z.strictObject({ parts: partList })
const richArtifacts = z.strictObject({
  artifacts: z.array(z.strictObject({
    artifactId: z.string(),
    name: z.string().optional(),
    description: z.string().optional(),
    parts: partList,
    metadata: about.metadata,
    extensions: z.array(z.string()).optional()
  })).min(1)
})

const USUAL_TYPE = { text: 'text/plain', data: 'application/json', raw: 'application/octet-stream', url: undefined }

function part (content: NonNullable<Part['content']>): Part {
  return { content, mediaType: USUAL_TYPE[content.$case] ?? '', filename: '', metadata: undefined }
}

/** Whether its content says all that the part does. */
function isBare ({ content, filename, mediaType }: Part): boolean {
  if (content === undefined || content.$case === 'url' || filename !== '') { return false }
  return content.$case !== 'raw' || mediaType === '' || mediaType === USUAL_TYPE.raw
}

/** Several texts are joined with `separator`. */
export function fromParts (parts: Part[], separator = '\n'): unknown {
  if (parts.length === 0) { return undefined }
  if (parts.every(isBare)) {
    if (parts.length === 1) { return parts[0].content?.value }
    if (parts.every(({ content }) => content?.$case === 'text')) { return parts.map(({ content }) => content?.value).join(separator) }
  }
  return { parts: parts.map(one => Part.toJSON(one)) }
}

/** There is always one at least, as A2A requires. The SDK reads `data: null` as no content, so nothing is an empty text. */
export function toParts (value: unknown): Part[] {
  if (value === undefined || value === null) { return [part({ $case: 'text', value: '' })] }
  if (typeof value === 'string') { return [part({ $case: 'text', value })] }
  if (value instanceof Uint8Array) { return [part({ $case: 'raw', value: asBuffer(value) })] }
  const json: unknown = JSON.parse(toJson(value))
  return richParts.safeParse(json).data?.parts.map(one => Part.fromJSON(one)) ?? [part({ $case: 'data', value: json })]
}

/** An artifact's texts are the chunks that it was streamed in, so nothing goes between them. */
export function fromArtifacts (artifacts: Artifact[]): unknown {
  return artifacts.length > 1 ? { artifacts: artifacts.map(one => Artifact.toJSON(one)) } : fromParts(artifacts[0]?.parts ?? [], '')
}

export function toArtifacts (value: unknown, artifactId: string): Artifact[] {
  if (value === undefined) { return [] }
  return richArtifacts.safeParse(value).data?.artifacts.map(one => Artifact.fromJSON(one)) ?? [{ ...Artifact.fromJSON({ artifactId }), parts: toParts(value) }]
}
