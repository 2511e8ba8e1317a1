import { isSpecType } from '@modelcontextprotocol/server'
import { asBuffer } from '../../../protocols/bytes.ts'
import { toJson } from '../../json.ts'
import { MCP, WHOLE } from './convention.ts'
import type { ReachError } from '../../../protocols/reach-error.ts'
import type { CallToolResult, ContentBlock, Tool } from '@modelcontextprotocol/server'

const ERROR_META = 'agent-reach/error'

function text (said: string): ContentBlock[] {
  return [{ type: 'text', text: said }]
}

function isResult (value: unknown): value is CallToolResult {
  return isSpecType.CallToolResult(value)
}

function isContent (value: unknown): value is ContentBlock[] {
  return Array.isArray(value) && value.length > 0 && value.every(block => isSpecType.ContentBlock(block))
}

/** What a capability returned, as a tool's result. A tool with an output schema must give structured content, whatever its type. */
export function toolResultOf (value: unknown, schema?: Tool['outputSchema']): CallToolResult {
  const hasSchema = schema !== undefined
  const whole = (value as Record<string, unknown> | null | undefined)?.[WHOLE]
  if (whole !== undefined && isResult(whole)) { return whole }
  if (!hasSchema) {
    if (value === undefined) { return { content: [] } }
    if (typeof value === 'string') { return { content: text(value) } }
    if (isContent(value)) { return { content: value } }
    if (value instanceof Uint8Array) {
      return { content: [{ type: 'resource', resource: { uri: 'reach:result', mimeType: 'application/octet-stream', blob: asBuffer(value).toString('base64') } }] }
    }
  }
  const json = toJson(value)
  const content = text(typeof value === 'string' ? value : json)
  // A client would throw the result away, and not say why.
  if (schema?.type === 'object' && Array.isArray(value)) {
    return { content: [...text('INVALID_OUTPUT: it ran, and gave the items below, but its schema describes one. Its provider should declare "streams".'), ...content], isError: true }
  }
  return hasSchema || json.startsWith('{') ? { content, structuredContent: JSON.parse(json) } : { content }
}

/** A failure is a result and no protocol error, so that the model reads it and can correct itself. */
export function failedResultOf (error: ReachError): CallToolResult {
  const whole = error.details[MCP]
  if (isResult(whole)) { return { ...whole, isError: true } }
  return { content: text(`${error.code}: ${error.message}`), isError: true, _meta: { [ERROR_META]: JSON.parse(toJson(error)) } }
}
