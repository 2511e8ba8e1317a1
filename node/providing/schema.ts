import { fieldPath } from '../../protocols/field-path.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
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

/** Compiles users' schemas. Ajv is loaded only when a JSON Schema is given. */
export class SchemaCompiler {
  private readonly dialects = new Map<boolean, Promise<Ajv>>()

  async compile (schema: Schema | undefined, side: 'input' | 'output', capability: string): Promise<CompiledSchema | undefined> {
    if (schema === undefined) { return undefined }
    if (isStandard(schema)) { return compileStandard(schema, side) }
    const json = schema as Record<string, unknown>
    const ajv = await this.ajv(String(json.$schema).includes('draft-07'))
    try {
      if (Object.values(json).some(value => typeof value === 'object' && value !== null && '~standard' in value)) {
        throw new Error('it is a plain object of schemas. Wrap it, as in z.object({ ... })')
      }
      const validate = ajv.compile({ ...json, $async: false })
      ajv.removeSchema()
      return { json, check: value => validate(value) ? { value } : { issues: (validate.errors ?? []).map(toIssue) } }
    } catch (cause) {
      throw new ReachError('INVALID_CONFIG', `the ${side} schema of "${capability}" is neither a Standard Schema nor valid JSON Schema: ${messageOf(cause)}.`, { cause })
    }
  }

  private async ajv (draft7: boolean): Promise<Ajv> {
    const load = async (): Promise<Ajv> => {
      const Dialect = draft7 ? (await import('ajv')).Ajv : (await import('ajv/dist/2020.js')).Ajv2020
      const { default: formats } = await import('ajv-formats')
      // As the specification says, unknown keywords and formats are annotations.
      const ajv = new Dialect({ strict: false, ownProperties: true, addUsedSchema: false, logger: false })
      return formats.default(ajv)
    }
    const ajv = this.dialects.get(draft7) ?? load()
    this.dialects.set(draft7, ajv)
    return ajv
  }
}
