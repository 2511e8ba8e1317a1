import { capability, jsonObject } from '../../protocols/card.ts'
import { decode } from '../../protocols/value/codec.ts'
import type { CapabilityInfo } from './interface.ts'
import type { CatalogEntry } from '../../protocols/catalog.ts'

const termsSchema = capability.pick({ description: true, input: true, output: true, streams: true, version: true, idempotent: true }).extend({ mcp: jsonObject.optional() })

/** One for each name, in order. Where providers differ, as in a rollout, the highest version speaks for all. */
export function listCapabilities (entries: CatalogEntry[]): CapabilityInfo[] {
  const byName = new Map<string, CapabilityInfo>()
  for (const { name, description, examples, terms } of entries.toSorted((a, b) => a.digest < b.digest ? -1 : 1)) {
    const info = { name, description, examples: [...examples], ...terms && termsSchema.parse(decode(terms)) }
    const rival = byName.get(name)
    if (rival === undefined || (info.version ?? '').localeCompare(rival.version ?? '', 'en', { numeric: true }) > 0) { byName.set(name, info) }
  }
  return [...byName.values()].sort((a, b) => a.name < b.name ? -1 : 1)
}
