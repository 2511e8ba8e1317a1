import { join } from 'node:path'
import { z } from 'zod'
import { ReachError } from '../../protocols/reach-error.ts'
import { isAlive, readNotices } from '../notices.ts'
import type { Storage } from '../platform/storage.ts'

const notice = z.object({
  version: z.literal(1),
  network: z.string(),
  pid: z.number().int().positive(),
  invite: z.string(),
  url: z.string().optional(),
  /** The path of the certificate that its HTTP side shows. */
  cert: z.string().optional(),
  token: z.string()
})

/** What a running hub leaves under `REACH_HOME`, so that agents and commands beside it need no settings. */
export type LocalHub = z.output<typeof notice>

export function localHubPath (storage: Storage, hubId: string): string {
  return join(storage.home, 'hubs', `${hubId}.json`)
}

/** A killed hub leaves its notice behind. It counts only when no other is alive, since it may be in another container. */
export function localHubs (storage: Storage): LocalHub[] {
  const hubs = readNotices(storage, 'hubs', notice)
  const living = hubs.filter(({ pid }) => isAlive(pid))
  return living.length > 0 ? living : hubs
}

/** The hub under this `REACH_HOME`. Throws if hubs of several networks are. */
export function localHub (storage: Storage): LocalHub | undefined {
  const hubs = localHubs(storage)
  if (new Set(hubs.map(({ network }) => network)).size > 1) {
    throw new ReachError('INVALID_CONFIG', `hubs of several networks run under ${storage.home}. Give each its own REACH_HOME, or say which one to use.`)
  }
  return hubs[0]
}
