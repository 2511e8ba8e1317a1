/**
 * How an MCP tool crosses the network. An ordinary caller gets a plain value or an error. The MCP door asks, in the call's
 * metadata, for the tool's whole result, so that its client sees what the server said. Progress is MCP's own `{ progress, total, message }`.
 */
import { ReachError } from '../../../protocols/reach-error.ts'
import type { ProvideOptions } from '../../interface.ts'
import type { CallToolResult, Tool } from '@modelcontextprotocol/server'
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec'

/** The attribute that holds the rest of a tool's definition, and the key of its whole result in an error's details. */
export const MCP = 'mcp'

/** The key of a whole result in a value. */
export const WHOLE = '$mcp'

/** The metadata of a call that wants the whole result. */
export const WANTS_WHOLE = { [WHOLE]: true }

/** Published, and not enforced: the MCP client has checked the structured content, and a whole result has another shape. */
function published (schema: Record<string, unknown>): StandardSchemaV1 & StandardJSONSchemaV1 {
  return { '~standard': { version: 1, vendor: 'agent-reach', validate: value => ({ value }), jsonSchema: { input: () => schema, output: () => schema } } }
}

/** The `provide` options of a tool. */
export function provideOptionsOf ({ name: _, description, inputSchema, outputSchema, ...rest }: Tool): ProvideOptions {
  return {
    description,
    input: inputSchema,
    output: outputSchema === undefined ? undefined : published(outputSchema),
    idempotent: rest.annotations?.readOnlyHint === true || rest.annotations?.idempotentHint === true,
    attributes: { [MCP]: rest }
  }
}

function textOf ({ content }: CallToolResult): string {
  return content.flatMap(block => block.type === 'text' ? [block.text] : []).join('\n')
}

/**
 * What a handler returns for a tool's result, given its `ctx.metadata`: the structured content if there is any, else the text if that
 * is all, else the content blocks. `isError` is thrown, as an answer that does not count against the provider's health.
 */
export function fromToolResult (result: CallToolResult, metadata: Record<string, unknown>): unknown {
  if (result.isError === true) {
    const message = textOf(result)
    throw new ReachError('HANDLER_FAILED', message === '' ? 'the tool reported an error.' : message, { details: { expected: true, [MCP]: result } })
  }
  if (metadata[WHOLE] === true) { return { [WHOLE]: result } }
  if (result.structuredContent !== undefined) { return result.structuredContent }
  return result.content.every(({ type }) => type === 'text') ? textOf(result) : result.content
}
