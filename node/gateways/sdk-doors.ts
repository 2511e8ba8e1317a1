import { valueReply } from './core/failure.ts'
import { lazyDoor } from './core/lazy-door.ts'
import type { Door, DoorParts } from './core/door.ts'
import type { McpOptions } from './mcp/interface.ts'

const A2A_CARD = /^(\/a2a)?\/\.well-known\/agent-card\.json$/

/** The doors that stand on an SDK: MCP and A2A. */
export function sdkDoors (parts: DoorParts, options: McpOptions): Door[] {
  const mcp = lazyDoor(path => /^\/mcp\/?$/.test(path), async () => new (await import('./mcp/door.ts')).McpDoor(parts, options))
  const a2a = lazyDoor(path => /^\/a2a(\/|$)/.test(path) || A2A_CARD.test(path), async () => new (await import('./a2a/door.ts')).A2aDoor(parts))
  // An A2A client learns from the card that it needs a token.
  const greet: Door['greet'] = (path, base) => A2A_CARD.test(path) ? import('./a2a/card.ts').then(({ cardJson }) => valueReply(cardJson(parts.agent.name, base, []))) : undefined
  return [mcp, { ...a2a, greet }]
}
