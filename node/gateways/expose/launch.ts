import { scrypt } from 'node:crypto'
import { hostname } from 'node:os'
import { resolve } from 'node:path'
import { promisify } from 'node:util'
import { digest } from './marks.ts'
import type { McpUpstream } from './interface.ts'

/**
 * Tells where and how a server is reached. One program serves different data by its host, folder, arguments, variables or key, and nothing that it says shows this.
 * Even one URL may lead elsewhere from another host. The hash is a slow one, since it ends up on the card and a password may be among these.
 */
export async function launchOf (target: string | string[], { env = {}, cwd = '.', headers = {} }: Pick<McpUpstream, 'env' | 'cwd' | 'headers'>): Promise<string> {
  const how = typeof target === 'string' ? [new URL(target).href, [...new Headers(headers)]] : [target, env, resolve(cwd)]
  const hashed = await promisify(scrypt)(digest([hostname(), how]), 'agent-reach server', 16) as Buffer
  return hashed.toString('hex')
}
