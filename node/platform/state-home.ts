import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import type { Platform } from './platform.ts'

/** `REACH_HOME`, or else the user's state folder as the operating system names it. */
export function stateHome (env: Platform['env']): string {
  const set = (name: string): string | undefined => env[name] === '' ? undefined : env[name]
  const fallback = process.platform === 'darwin' ? join('Library', 'Application Support') : join('.local', 'state')
  return resolve(set('REACH_HOME') ?? join(set('XDG_STATE_HOME') ?? set('LOCALAPPDATA') ?? join(homedir(), fallback), 'agent-reach'))
}
