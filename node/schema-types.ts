import type { StandardSchemaV1 } from '@standard-schema/spec'

/** A Standard Schema, such as zod's, or a JSON Schema. */
export type Schema = StandardSchemaV1 | Readonly<Record<string, unknown>>

interface JsonTypes<S> {
  string: string
  number: number
  integer: number
  boolean: boolean
  null: null
  array: Array<S extends { items: infer Item } ? FromJson<Item> : unknown>
  object: S extends { properties: infer Fields } ? JsonFields<Fields, S extends { required: ReadonlyArray<infer Name> } ? Name : never> : Record<string, unknown>
}

type JsonFields<Fields, Required> =
  { -readonly [Name in keyof Fields & Required]: FromJson<Fields[Name]> } &
  { -readonly [Name in Exclude<keyof Fields, Required>]?: FromJson<Fields[Name]> }

type OfType<S, Type> = Type extends keyof JsonTypes<S> ? JsonTypes<S>[Type] : unknown

/**
 * The type of a literal JSON Schema. Keywords beyond these give `unknown`.
 * json-schema-to-ts covers more, but passes the compiler's depth limit inside the signature of `provide`.
 */
type FromJson<S> =
  S extends { const: infer Value } | { enum: ReadonlyArray<infer Value> } ? Value
    : S extends { anyOf: ReadonlyArray<infer Choice> } | { oneOf: ReadonlyArray<infer Choice> } ? FromJson<Choice>
      : S extends { type: infer Type } ? OfType<S, Type extends ReadonlyArray<infer One> ? One : Type>
        : unknown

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

export type Name<Map> = keyof Map & string

/** The input may be left out only where the capability takes `undefined`. */
export type InputThen<Entry, Options> = undefined extends Sent<Entry, 'input'> ? [input?: Sent<Entry, 'input'>, options?: Options] : [input: Sent<Entry, 'input'>, options?: Options]
