import { isDeepStrictEqual } from 'node:util'
import type { PackageDefinition } from '@grpc/proto-loader'

type Json = Record<string, unknown>

interface Field {
  name: string
  label: string
  type: string
  typeName: string
}

/** The parts of protobuf's descriptors that are read here. Only an enum has `value`. */
interface Descriptor {
  name: string
  field?: Field[]
  nestedType?: Descriptor[]
  enumType?: Descriptor[]
  value?: Array<{ name: string, number: number }>
  options?: { mapEntry?: boolean } | null
}

const whole = (minimum: number, maximum: number): Json => ({ type: 'integer', minimum, maximum })
/** Past 2^53 it is given as text. */
const long = (minimum: number, pattern: string): Json => ({ anyOf: [whole(minimum, Number.MAX_SAFE_INTEGER), { type: 'string', pattern }] })

function scalar (type: string): Json {
  if (/^TYPE_(UINT|FIXED)/.test(type)) { return type.endsWith('32') ? whole(0, 2 ** 32 - 1) : long(0, '^\\d{1,20}$') }
  if (/(32|64)$/.test(type)) { return type.endsWith('32') ? whole(-(2 ** 31), 2 ** 31 - 1) : long(Number.MIN_SAFE_INTEGER, '^-?\\d{1,19}$') }
  // To a validator, bytes are an object.
  if (type === 'TYPE_BYTES') { return { type: ['string', 'object'], contentEncoding: 'base64' } }
  return { type: { TYPE_STRING: 'string', TYPE_BOOL: 'boolean' }[type] ?? 'number' }
}

/** JSON Schemas for a `.proto`'s messages. Without one, the encoder drops a misspelt field, and sends 0 for "many". */
export class ProtoSchemas {
  private readonly types = new Map<string, Descriptor>()

  constructor (definitions: PackageDefinition) {
    for (const [name, definition] of Object.entries(definitions)) {
      if (typeof definition.format === 'string') { this.index(name, definition.type as Descriptor) }
    }
  }

  /** A method's descriptor does not hold its messages' full names. The service's own package is the likeliest. */
  of (service: string, message: object): Json {
    const candidates = [this.resolve((message as Descriptor).name, service), ...this.types.keys()]
    const name = candidates.find(name => isDeepStrictEqual(this.types.get(name), message))
    const $defs: Record<string, Json> = {}
    const schema = this.describe(name ?? '', message as Descriptor, $defs)
    return Object.keys($defs).length === 0 ? schema : { ...schema, $defs }
  }

  private index (name: string, type: Descriptor): void {
    this.types.set(name, type)
    for (const inner of [...type.nestedType ?? [], ...type.enumType ?? []]) { this.index(`${name}.${inner.name}`, inner) }
  }

  /** As protobuf does: from the innermost scope outwards. */
  private resolve (name: string, scope: string): string {
    const levels = scope.split('.')
    return levels.map((_, out) => [...levels.slice(0, levels.length - out), name].join('.')).find(full => this.types.has(full)) ?? name.replace(/^\./, '')
  }

  private describe (name: string, { field = [], value }: Descriptor, $defs: Record<string, Json>): Json {
    if (value !== undefined) { return { enum: [...new Set(value.flatMap(one => [one.name, one.number]))] } }
    return { type: 'object', properties: Object.fromEntries(field.map(one => [one.name, this.field(one, name, $defs)])), additionalProperties: false }
  }

  private field ({ label, type, typeName }: Field, scope: string, $defs: Record<string, Json>): Json {
    const many = (items: Json): Json => label === 'LABEL_REPEATED' ? { type: 'array', items } : items
    if (typeName === '') { return many(scalar(type)) }
    const name = this.resolve(typeName, scope)
    const inner = this.types.get(name)
    if (inner === undefined) { return many({}) }
    if (inner.options?.mapEntry === true && inner.field !== undefined) { return { type: 'object', additionalProperties: this.field(inner.field[1], scope, $defs) } }
    if (!Object.hasOwn($defs, name)) { Object.assign($defs[name] = {}, this.describe(name, inner, $defs)) }
    const reference = { $ref: `#/$defs/${name}` }
    // A reply has null for a message that is not set, and may be sent back.
    return inner.value === undefined && label !== 'LABEL_REPEATED' ? { anyOf: [reference, { type: 'null' }] } : many(reference)
  }
}
