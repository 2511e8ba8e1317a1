import { z } from 'zod'
import { checkSettings } from '../../node/options.ts'
import { SETTINGS } from './schema.ts'
import type { Settings } from './schema.ts'

type Tree = Record<string, unknown>

interface Sources {
  flags: Tree
  /** The names of the command's flags, given or not. */
  taken: string[]
  env: NodeJS.ProcessEnv
  /** A group that is named after the command is all its own, and its flags have no prefix. */
  command?: string
}

function merge (group: z.ZodObject, prefix: string, file: Tree, sources: Sources): Tree {
  return Object.fromEntries(Object.entries<z.ZodOptional<z.ZodType>>(group.shape).flatMap(([key, optional]) => {
    const name = prefix === '' ? key : prefix + key[0].toUpperCase() + key.slice(1)
    const schema = optional.unwrap()
    if (schema instanceof z.ZodObject) {
      const inner = merge(schema, name, (file[key] ?? {}) as Tree, sources)
      return Object.keys(inner).length === 0 ? [] : [[key, inner]]
    }
    const isOwn = prefix === sources.command
    if (!isOwn && !sources.taken.includes(name)) { return [] }
    const flag = isOwn ? key : name
    const variable = `REACH_${name.replace(/[A-Z]/g, '_$&').toUpperCase()}`
    const text = sources.env[variable]?.trim() ?? ''
    if (sources.flags[flag] !== undefined) { return [[key, checkSettings(schema, sources.flags[flag], `--${flag.replace(/[A-Z]/g, '-$&').toLowerCase()}`)]] }
    if (text !== '') { return [[key, checkSettings(schema, text, variable)]] }
    return file[key] === undefined ? [] : [[key, file[key]]]
  }))
}

/** Flags, then variables, then the file. A command gets only the settings that it has a flag for, so that one file serves them all. */
export async function loadSettings (flags: Tree, taken: string[], env: NodeJS.ProcessEnv, command?: string): Promise<Settings> {
  const path = (flags.config as string | undefined) ?? env.REACH_CONFIG ?? ''
  return merge(SETTINGS, '', path === '' ? {} : (await import('./file.ts')).readSettingsFile(path), { command, flags, taken, env })
}
