import { fieldPath, quote } from '../../protocols/field-path.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { lazy } from '../lazy.ts'
import type { Schema } from '../schema-types.ts'
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec'
import type { Ajv, ErrorObject } from 'ajv'

export type Verdict = StandardSchemaV1.Result<unknown>

export interface CompiledSchema {
  check(value: unknown): Verdict | Promise<Verdict>
  /** What is published. A Standard Schema that cannot describe itself has none. */
  json?: Record<string, unknown>
}

const SHOWN_ISSUES = 5

/** Names each field, as in `input.city: expected string`. */
export function describeIssues (root: string, issues: readonly StandardSchemaV1.Issue[]): { text: string, issues: Array<{ field: string, message: string }> } {
  const shown = issues.slice(0, SHOWN_ISSUES).map(({ path = [], message }) => ({
    field: fieldPath(root, path.map(step => typeof step === 'object' ? step.key : step)),
    message: message.slice(0, 500)
  }))
  const more = issues.length > SHOWN_ISSUES ? `; and ${issues.length - SHOWN_ISSUES} more` : ''
  return { text: shown.map(({ field, message }) => `${field}: ${message}`).join('; ') + more, issues: shown }
}

function isStandard (schema: Schema): schema is StandardSchemaV1 {
  return '~standard' in schema
}

function compileStandard (schema: StandardSchemaV1, side: 'input' | 'output'): CompiledSchema {
  const standard: StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props> = schema['~standard']
  const check: CompiledSchema['check'] = value => standard.validate(value)
  try {
    // The option is zod's: it then publishes a Date or bytes as "anything", rather than throw.
    const json = standard.jsonSchema?.[side]({ target: 'draft-2020-12', libraryOptions: { unrepresentable: 'any' } })
    return { check, json: json === undefined ? undefined : JSON.parse(JSON.stringify(json)) }
  } catch {
    return { check }
  }
}

function toIssue ({ instancePath, params, message = 'is invalid' }: ErrorObject): StandardSchemaV1.Issue {
  const steps = instancePath.split('/').slice(1).map(step => /^\d+$/.test(step) ? Number(step) : step.replaceAll('~1', '/').replaceAll('~0', '~'))
  const named: unknown = params.missingProperty ?? params.additionalProperty ?? params.unevaluatedProperty
  return { message, path: typeof named === 'string' ? [...steps, named] : steps }
}

const DIALECTS = {
  'draft-06': () => lazy('ajv').Ajv,
  'draft-07': () => lazy('ajv').Ajv,
  '2019-09': () => lazy('ajv/dist/2019.js').Ajv2019,
  '2020-12': () => lazy('ajv/dist/2020.js').Ajv2020
}

type Dialect = keyof typeof DIALECTS

/** People write a dialect's address in many ways, so its name is enough. */
function dialectOf ({ $schema = '2020-12' }: Record<string, unknown>): Dialect {
  const dialect = (Object.keys(DIALECTS) as Dialect[]).find(name => String($schema).includes(name))
  if (dialect === undefined) { throw new Error(`its $schema is none of ${Object.keys(DIALECTS).join(', ')}`) }
  return dialect
}

/** A list of fields, given in place of a schema, would pass as one that checks nothing. */
function checkIsSchema (json: Record<string, unknown>, ajv: Ajv): void {
  // zod marks the JSON Schemas that it makes as Standard Schemas too.
  const isForeign = (value: unknown): boolean => typeof value === 'object' && value !== null && '~standard' in value && !('$schema' in value)
  if (Object.values(json).some(isForeign)) { throw new Error('it is a plain object of schemas. Wrap it, as in z.object({ ... })') }
  const keys = Object.keys(json)
  if (keys.length > 0 && !keys.some(key => Object.hasOwn(ajv.RULES.keywords, key))) {
    throw new Error(`${quote(keys[0])} is not a keyword. Put fields under { type: 'object', properties: { ... } }`)
  }
}

/** Compiles users' schemas. Ajv is loaded only when a JSON Schema is given. */
export class SchemaCompiler {
  private readonly dialects = new Map<Dialect, Ajv>()

  async compile (schema: Schema | undefined, side: 'input' | 'output', capability: string): Promise<CompiledSchema | undefined> {
    if (schema === undefined) { return undefined }
    if (isStandard(schema)) { return compileStandard(schema, side) }
    const json = schema as Record<string, unknown>
    try {
      const ajv = this.ajv(dialectOf(json))
      checkIsSchema(json, ajv)
      const validate = ajv.compile({ ...json, $schema: undefined, $async: false })
      ajv.removeSchema()
      return { json, check: value => validate(value) ? { value } : { issues: (validate.errors ?? []).map(toIssue) } }
    } catch (cause) {
      throw new ReachError('INVALID_CONFIG', `the ${side} schema of "${capability}" is neither a Standard Schema nor valid JSON Schema: ${messageOf(cause)}.`, { cause })
    }
  }

  private ajv (dialect: Dialect): Ajv {
    const Validator = DIALECTS[dialect]()
    // As the specification says, unknown keywords and formats are annotations.
    const ajv = this.dialects.get(dialect) ?? lazy('ajv-formats').default(new Validator({ strict: false, ownProperties: true, addUsedSchema: false, logger: false }))
    this.dialects.set(dialect, ajv)
    return ajv
  }
}
