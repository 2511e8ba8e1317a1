import type { CapabilityInfo } from '../../index.ts'

type Json = Record<string, unknown>

/** Keywords whose values are data, and those whose keys are names. */
const DATA = new Set(['const', 'default', 'enum', 'examples'])
const NAMED = new Set(['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions'])

/** A schema's references start from its own root, which is now at `root`, unless it has an `$id`. */
export function rebase (schema: unknown, root: string): unknown {
  if (Array.isArray(schema)) { return schema.map(item => rebase(item, root)) }
  if (typeof schema !== 'object' || schema === null || typeof (schema as Json).$id === 'string') { return schema }
  return Object.fromEntries(Object.entries(schema).map(([key, value]) => {
    if (key === '$ref' && typeof value === 'string') { return [key, value.replace(/^#(?=\/|$)/, root)] }
    if (!NAMED.has(key)) { return [key, DATA.has(key) ? value : rebase(value, root)] }
    return [key, Object.fromEntries(Object.entries(value ?? {}).map(([name, inner]) => [name, rebase(inner, root)]))]
  }))
}

/** A schema inside another, at `pointer`. */
export function nested ({ $schema, ...schema }: Json, pointer: string, around: (inner: unknown) => Json): Json {
  return { $schema, ...around(rebase(schema, pointer)) }
}

/** Of what a call gives: for a generator, its items as an array. */
export function resultSchemaOf ({ output, streams }: CapabilityInfo): Json | undefined {
  return output !== undefined && streams === true ? nested(output, '#/items', items => ({ type: 'array', items })) : output
}
