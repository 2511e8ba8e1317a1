import { z } from 'zod'
import { isTopicKey } from './broadcast/topic.ts'
import { isPattern, matchesPattern } from './names.ts'
import { nearCapabilities } from './near-names.ts'
import type { Document } from './document.ts'

/** The document that holds the network's routing file. */
export const ROUTING_DOCUMENT = 'routing'

/** The hub that signed it has checked it in depth. */
const body = z.object({
  aliases: z.record(z.string(), z.string()).default({}),
  synonyms: z.array(z.array(z.string())).default([]),
  adapters: z.array(z.unknown()).default([]),
  vocabulary: z.array(z.string()).optional()
})

export type RoutingRules = z.output<typeof body>

export function routingRules (document: Document | undefined): RoutingRules {
  return body.safeParse(document?.body).data ?? body.parse({})
}

/** The capability names that a network allows. With no list, it allows any. */
export class Vocabulary {
  readonly isOpen: boolean
  private readonly names: Set<string>
  private readonly patterns: string[]

  constructor (listed?: string[]) {
    this.isOpen = listed === undefined
    this.names = new Set(listed)
    this.patterns = [...this.names].filter(isPattern)
  }

  /** The directory lists topics beside capabilities, and they are free. */
  allows (name: string): boolean {
    return this.isOpen || this.names.has(name) || isTopicKey(name) || this.patterns.some(pattern => matchesPattern(pattern, name))
  }

  nearest (name: string): string[] {
    return nearCapabilities(name, [...this.names], 0)
  }

  /** Why a name is refused, and what to do. */
  objection (name: string): string {
    const near = this.nearest(name).map(known => `"${known}"`)
    return `"${name}" is not in the network's vocabulary. ${near.length === 0 ? '' : `Did you mean ${near.join(' or ')}? `}\`reach route show\` prints the vocabulary.`
  }
}
