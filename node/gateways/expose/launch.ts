import { scrypt } from 'node:crypto'
import { readFileSync, readlinkSync } from 'node:fs'
import { hostname } from 'node:os'
import { resolve } from 'node:path'
import { promisify } from 'node:util'
import { digest } from './marks.ts'
import type { McpUpstream } from './interface.ts'

/** Cloned machines and containers share a name. On Linux they differ in the kernel's id for this boot, or in the namespaces of their files and ports. */
function host (): string[] {
  try {
    return [readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'), readlinkSync('/proc/self/ns/mnt'), readlinkSync('/proc/self/ns/net')]
  } catch {
    return [hostname()]
  }
}

/**
 * Tells where and how a server is reached. One program serves different data by its host, folder, arguments, variables or key, and nothing that it says shows this.
 * Even one URL may lead elsewhere from another host. The hash is a slow one, since it ends up on the card and a password may be among these.
 */
export async function launchOf (target: string | string[], { env = {}, cwd = '.', headers = {} }: Pick<McpUpstream, 'env' | 'cwd' | 'headers'>): Promise<string> {
  const how = typeof target === 'string' ? [new URL(target).href, [...new Headers(headers)]] : [target, env, resolve(cwd)]
  const hashed = await promisify(scrypt)(digest([host(), how]), 'agent-reach server', 16) as Buffer
  return hashed.toString('hex')
}
