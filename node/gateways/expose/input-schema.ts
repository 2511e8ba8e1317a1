import type { SchemaCompiler } from '../../providing/schema.ts'
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec'

/**
 * An upstream's own schema, published as it is. No input stands for no arguments. A schema that cannot be compiled here,
 * such as one with a pattern in Python's dialect, is left to the upstream to enforce.
 */
export async function upstreamInput (json: Record<string, unknown>, name: string, compiler: SchemaCompiler): Promise<StandardSchemaV1 & StandardJSONSchemaV1> {
  const compiled = await compiler.compile(json, 'input', name).catch(() => undefined)
  const validate: StandardSchemaV1.Props['validate'] = given => {
    const value = given ?? {}
    return compiled?.check(value) ?? { value }
  }
  return { '~standard': { version: 1, vendor: 'agent-reach', validate, jsonSchema: { input: () => json, output: () => json } } }
}
