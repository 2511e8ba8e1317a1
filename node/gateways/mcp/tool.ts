import { isSpecType } from '@modelcontextprotocol/server'
import { jsonObject } from '../../../protocols/card.ts'
import { toJson } from '../../json.ts'
import { nested, resultSchemaOf } from '../core/schemas.ts'
import { toolNameOf } from './tool-names.ts'
import type { CapabilityInfo } from '../../index.ts'
import type { Tool } from '@modelcontextprotocol/server'

type JsonSchema = Record<string, unknown>

/** A tool's arguments are always an object, so any other input goes under this one. */
const INPUT = 'input'

/** A capability as a tool. */
export interface CapabilityTool {
  capability: CapabilityInfo
  definition: Tool
  inputOf(args: Record<string, unknown>): unknown
}

function saysNothing (schema: JsonSchema): boolean {
  return Object.keys(schema).every(key => ['$schema', 'title', 'description'].includes(key))
}

/** Clients of the 2025 revisions refuse the whole list if one property's schema is `true` or `false`. */
function spelledOut (schema: JsonSchema): JsonSchema {
  const properties = jsonObject.safeParse(schema.properties).data
  if (properties === undefined) { return schema }
  const spell = (property: unknown): unknown => jsonObject.safeParse(property).data ?? (property === false ? { not: {} } : {})
  return { ...schema, properties: Object.fromEntries(Object.entries(properties).map(([name, property]) => [name, spell(property)])) }
}

function outputSchemaOf (capability: CapabilityInfo): JsonSchema | undefined {
  const schema = resultSchemaOf(capability)
  return schema === undefined || saysNothing(schema) ? undefined : spelledOut(schema)
}

/** Undefined if its provider's schemas make no valid tool. One such would cost a client all the others. */
export function toolOf (capability: CapabilityInfo): CapabilityTool | undefined {
  const { name, description, input = {}, idempotent, mcp } = capability
  const isWrapped = input.type !== 'object' && !saysNothing(input)
  const inputSchema = isWrapped
    ? nested(input, `#/properties/${INPUT}`, inner => ({ type: 'object', properties: { [INPUT]: inner }, required: [INPUT] }))
    : spelledOut(input.type === 'object' ? input : { ...input, type: 'object', properties: {}, additionalProperties: true })
  const own = { name: toolNameOf(name), description: description === '' ? `Calls the capability ${name}.` : description, inputSchema, outputSchema: outputSchemaOf(capability) }
  const usual = { title: name, annotations: idempotent === true ? { idempotentHint: true } : undefined }
  const definition = [mcp ?? usual, usual].map((rest): unknown => JSON.parse(toJson({ ...rest, ...own }))).find((tool): tool is Tool => isSpecType.Tool(tool))
  return definition && { capability, definition, inputOf: args => isWrapped ? args[INPUT] : args }
}
