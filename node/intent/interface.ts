import type { Embedder } from './embedder.ts'
import type { Decide } from './intents.ts'
import type { Match } from './matcher.ts'
import type { Thresholds } from './thresholds.ts'

export type { IntentExplanation } from '../../protocols/catalog.ts'
export type { LocalEmbedder } from './local-embedder.ts'
export type { OpenAiEmbedderOptions } from './open-ai-embedder.ts'
export type { Decide, Embedder, Match, Thresholds }

/** What `ask` does with its matches. An agent's options give the defaults for each `ask`. */
export interface VerdictOptions {
  thresholds?: Partial<Thresholds>
  /** The capability, in this agent's own tenant, that gets an intent between the thresholds, as a `FallbackInput`. Default: none, so `ask` throws `LOW_CONFIDENCE`. */
  fallback?: string | false
}

/** How an agent matches intents. */
export interface IntentSettings extends VerdictOptions {
  /** Other names, in any spelling, each with the capability that it stands for. They win over the network's. */
  aliases?: Record<string, string>
  /** Groups of words or phrases that mean the same. */
  synonyms?: string[][]
  embedder?: Embedder
  /** How many milliseconds a match waits for the embedder. Default: 2 seconds. */
  embedTimeout?: number
  decide?: Decide
  /** Default: 10 seconds. */
  decideTimeout?: number
}

export interface MatchOptions {
  /** Default: this agent's own. */
  tenant?: string
  /** In milliseconds. */
  timeout?: number
  signal?: AbortSignal
}

/** A capability as its provider describes it. */
export interface CapabilityInfo {
  name: string
  description: string
  examples: string[]
  /** JSON Schemas. For a generator, `output` is that of each item. */
  input?: Record<string, unknown>
  output?: Record<string, unknown>
  streams?: boolean
  version?: string
  idempotent?: boolean
  /** Its attribute of that name: the rest of its definition as an MCP tool, such as `title` and `annotations`. */
  mcp?: Record<string, unknown>
}

export interface FallbackInput {
  text: string
  input: unknown
  /** Best first. */
  candidates: Match[]
}

/** Where an `ask` goes. For the fallback, `confidence` is the best candidate's. */
export interface IntentRoute extends Match {
  isFallback: boolean
}
