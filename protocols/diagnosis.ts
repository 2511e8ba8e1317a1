import { z } from 'zod'
import { service } from './call/service.ts'
import { bytes } from './signing.ts'

const finding = z.object({
  /** The name of the agent that it is about. */
  agent: z.string().max(256),
  check: z.enum(['hub', 'credential', 'clock', 'addresses', 'relays', 'nat', 'path', 'tasks']),
  /** `warn` works for now, or works slowly. `fail` does not work. */
  status: z.enum(['ok', 'warn', 'fail']),
  detail: z.string().max(4096),
  /** What to do about it. */
  fix: z.string().max(4096).optional()
})

export type Finding = z.output<typeof finding>

/** Asks a hub for the cards of the online agents of the asker's tenant that have a name or peer id. */
export const WHERE_IS = service('$doctor.where-is', z.object({ agent: z.string().max(256) }), z.object({ cards: z.array(bytes).max(64) }))

/** Asks an agent of the asker's tenant to check itself. */
export const EXAMINE = service('$doctor.examine', z.unknown(), z.object({ findings: z.array(finding).max(64) }))
