import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { FromSchema, JSONSchema } from 'json-schema-to-ts'

/** A Standard Schema, such as zod's, or a JSON Schema. */
export type Schema = StandardSchemaV1 | Readonly<Record<string, unknown>>

type FromJson<S> = S extends JSONSchema ? FromSchema<S, { keepDefaultedPropertiesOptional: true }> : unknown

/** What a schema lets in. */
export type Accepted<S> = S extends StandardSchemaV1 ? StandardSchemaV1.InferInput<S> : FromJson<S>

/** What comes out of a schema, after its defaults and transforms. */
export type Parsed<S> = S extends StandardSchemaV1 ? StandardSchemaV1.InferOutput<S> : FromJson<S>

/**
 * Capabilities by name, declared once to type their calls and handlers.
 * `input` and `output` are each a schema's type or a plain type. For a generator, `output` is one item.
 */
export type CapabilityMap<Names extends PropertyKey = string> = Record<Names, { input?: unknown, output?: unknown }>

/** In a map, a JSON Schema is told from a plain type by its `type` and `properties`. */
type IsSchema<T> = T extends StandardSchemaV1 ? true : T extends { readonly type: 'object', readonly properties: object } ? true : false

type Side<Entry, Key extends 'input' | 'output'> = Key extends keyof Entry ? Entry[Key] : unknown

export type Sent<Entry, Key extends 'input' | 'output'> = IsSchema<Side<Entry, Key>> extends true ? Accepted<Side<Entry, Key>> : Side<Entry, Key>

export type Received<Entry, Key extends 'input' | 'output'> = IsSchema<Side<Entry, Key>> extends true ? Parsed<Side<Entry, Key>> : Side<Entry, Key>
