import { z } from 'zod'
import { MAX_TEXT } from '../../../protocols/catalog.ts'
import type { CapabilityTool } from './tool.ts'
import type { Caller } from '../core/caller.ts'
import type { Tool } from '@modelcontextprotocol/server'

export const searchArguments = z.strictObject({
  query: z.string().max(MAX_TEXT).describe('What you want done, in a few words, or part of a name. Leave it empty to list the first by name.').default(''),
  limit: z.number().int().min(1).max(50).default(10)
})

export const callArguments = z.strictObject({
  name: z.string().describe('A name that search_capabilities gave.'),
  arguments: z.looseObject({}).describe('What its inputSchema asks for.').default({})
})

const schemaOf = (shape: z.ZodType): Tool['inputSchema'] => z.toJSONSchema(shape, { io: 'input' }) as Tool['inputSchema']

export const SEARCH: Tool = {
  name: 'search_capabilities',
  description: 'Finds what the agents on this network can do. Gives the best matches first, each with the name and the inputSchema that call_capability needs.',
  inputSchema: schemaOf(searchArguments),
  annotations: { readOnlyHint: true }
}

export const CALL: Tool = {
  name: 'call_capability',
  description: 'Calls a capability that search_capabilities found, and gives its result.',
  inputSchema: schemaOf(callArguments)
}

/** The network's own matcher ranks the first ten. Plain words find the rest, and parts of names. */
export async function search (caller: Caller, tools: CapabilityTool[], { query, limit }: z.output<typeof searchArguments>, signal: AbortSignal): Promise<unknown> {
  const words = query.toLowerCase().split(/\s+/).filter(word => word !== '')
  const matches = words.length === 0 ? [] : await caller.match(query, { signal })
  const ranks = new Map(matches.map(({ capability }, index) => [capability, matches.length - index]))
  const scored = tools.map(({ capability: { name, description }, definition: { inputSchema, outputSchema, annotations } }) => {
    const text = `${name} ${description}`.toLowerCase()
    const score = name === query ? Infinity : (ranks.get(name) ?? 0) + (words.every(word => text.includes(word)) ? 0.5 : 0)
    return { score, found: { name, description, inputSchema, outputSchema, annotations } }
  }).filter(({ score }) => score > 0)
  return { capabilities: scored.sort((a, b) => b.score - a.score).slice(0, limit).map(({ found }) => found), total: scored.length }
}
