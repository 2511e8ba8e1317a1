import { createReadStream } from 'node:fs'
import { Intents, catalogSchema, checkExpected, queriesSchema, sweep, topAccuracy } from '../node/intent/index.ts'
import { readJson } from '../node/json.ts'
import { systemPlatform } from '../node/platform/system.ts'
import { fieldPath } from '../protocols/field-path.ts'
import { MiB } from '../protocols/limits.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import type { IntentOptions, Match, SweepRow } from '../node/intent/index.ts'
import type { z } from 'zod'

const MAX_FILE = 256 * MiB
const FORMS = { catalog: '{ "name", "description", "examples" }', queries: '{ "text", "expected" }' }

export interface Evaluation {
  capabilities: number
  queries: number
  /** The share of in-scope queries whose best match is right. */
  top1: number | null
  sweep: SweepRow[]
  /** The queries whose best match is not what was expected, surest first. */
  mistakes: Array<Match & { text: string, expected: string | null }>
}

async function readList<Schema extends z.ZodType> (schema: Schema, path: string, what: keyof typeof FORMS): Promise<z.output<Schema>> {
  const checked = schema.safeParse(await readJson(createReadStream(path), MAX_FILE, path).catch(err => {
    throw err instanceof ReachError ? err : new ReachError('INVALID_INPUT', `cannot read ${path}: ${messageOf(err)}.`)
  }))
  if (checked.success) { return checked.data }
  const [issue] = checked.error.issues
  throw new ReachError('INVALID_INPUT', `${path}: ${issue.path.length === 0 ? '' : `${fieldPath('', issue.path)}: `}${issue.message}. The ${what} must be a list of ${FORMS[what]}.`)
}

/** Matches each query as an agent would. Unlike an agent it fails if the embedder does, since the figures would not be the embedder's. */
export async function evaluate (files: { catalog: string, queries: string }, options: IntentOptions, signal: AbortSignal): Promise<Evaluation> {
  const [catalog, queries] = [await readList(catalogSchema, files.catalog, 'catalog'), await readList(queriesSchema, files.queries, 'queries')]
  checkExpected(catalog, queries)
  const failed = (cause: unknown): never => { throw new ReachError('UNAVAILABLE', `the embedder failed: ${messageOf(cause)}`, { cause }) }
  const intents = new Intents(systemPlatform().clock, { ...options, embedTimeout: 60_000, onDegraded: ({ cause }) => failed(cause) })
  signal.addEventListener('abort', () => { intents.stop() })
  try {
    intents.setCatalog(catalog)
    await intents.ready().catch(failed)
    const trials = []
    for (const query of queries) { trials.push({ ...query, matches: await intents.match(query.text) }) }
    const mistakes = trials.flatMap(({ text, expected, matches: [best] }) => best === undefined || best.capability === expected ? [] : { text, expected, ...best })
    return { capabilities: catalog.length, queries: queries.length, top1: topAccuracy(trials), sweep: sweep(trials), mistakes: mistakes.sort((a, b) => b.confidence - a.confidence) }
  } finally {
    intents.stop()
  }
}
