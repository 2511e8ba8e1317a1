import { z } from 'zod'
import { rebase, resultSchemaOf } from '../core/schemas.ts'
import type { Route } from './route.ts'
import type { CapabilityInfo } from '../../index.ts'

type Json = Record<string, unknown>

const ERROR = {
  type: 'object',
  required: ['error'],
  properties: {
    error: {
      type: 'object',
      required: ['code', 'message', 'retryable', 'details'],
      properties: { code: { type: 'string' }, message: { type: 'string' }, retryable: { type: 'boolean' }, details: { type: 'object' } }
    }
  }
}

const json = (schema: Json): Json => ({ 'application/json': { schema } })
const pointer = (name: string): string => `#/components/schemas/${name}`

/** Components have ASCII names. */
function spell (capability: string): string {
  return capability.replace(/[^\w.-]|-(?=u[\da-f])/gu, character => `-u${character.codePointAt(0)?.toString(16)}-`)
}

function operation ({ method, path, summary, answers = 200, headers = [], query }: Route, input: Json = {}, output: Json = {}): Json {
  const { properties = {} } = z.toJSONSchema(query, { io: 'input' })
  const success = answers === 'events' ? { 200: { description: 'Server-sent events.', content: { 'text/event-stream': { schema: { type: 'string' } } } } } : { [answers]: { description: 'Done.', content: answers === 204 ? undefined : json(output) } }
  return {
    summary,
    parameters: [
      ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({ name, in: 'path', required: true, schema: { type: 'string' } })),
      ...Object.entries(properties).map(([name, schema]) => ({ name, in: 'query', schema })),
      ...[...headers, ...answers === 'events' ? ['Last-Event-ID'] : []].map(name => ({ name, in: 'header', schema: { type: 'string' } }))
    ],
    requestBody: method === 'POST' ? { content: json(input) } : undefined,
    responses: { ...success, default: { description: 'A failure.', content: json({ $ref: pointer('Error') }) } }
  }
}

/** OpenAPI 3.1: the door's own operations, and one for each capability, typed by its schemas. */
export function describeDoor (routes: Route[], capabilities: CapabilityInfo[], server: { url: string, name: string }): Json {
  const paths: Record<string, Json> = {}
  const schemas: Json = { Error: ERROR }
  for (const route of routes) {
    const { method, path } = route
    paths[path] = { ...paths[path], [method.toLowerCase()]: { operationId: method.toLowerCase() + path.slice(3).replace(/\W+/g, '_').replace(/_$/, ''), ...operation(route) } }
  }
  const call = operation({ ...routes[0], path: '' })
  const component = (name: string, schema: Json = {}): Json => {
    schemas[name] = rebase(schema, pointer(name))
    return { $ref: pointer(name) }
  }
  for (const capability of capabilities) {
    const { name, description, input } = capability
    const result = component(`${spell(name)}.output`, resultSchemaOf(capability))
    paths[`/v1/call/${encodeURI(name)}`] = {
      post: {
        ...call,
        operationId: `call.${name}`,
        summary: name,
        description,
        requestBody: { required: input !== undefined, content: json(component(`${spell(name)}.input`, input)) },
        responses: { ...call.responses as Json, 200: { description: 'Its result.', content: json(result) } }
      }
    }
  }
  return {
    openapi: '3.1.0',
    info: { title: `Agent-Reach gateway "${server.name}"`, version: '1' },
    servers: [{ url: server.url }],
    security: [{ bearer: [] }],
    paths,
    components: { schemas, securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } } }
  }
}
