import { z } from 'zod'
import { plainName } from '../../../protocols/names.ts'
import { duration } from '../../duration.ts'
import { listSetting, settings } from '../../options.ts'
import { pathFrom, readUsersFile } from '../../users-file.ts'
import { parseYaml } from '../../yaml.ts'
import { BUILT_IN_CODEC, upstreamSetting } from './settings.ts'
import type { ExposeOptions } from './interface.ts'
import type { Spelling } from './settings.ts'
import type { Platform } from '../../platform/platform.ts'

const VARIABLE = /\$(\$?)\{([A-Za-z_]\w*)\}/g
const CODEC_RULE = `must be ${BUILT_IN_CODEC.options.join(', ')}, or the path of a module`

export interface ExposeFile {
  name?: string
  allowedTenants?: string[]
  /** A codec may still be the path of its module. */
  expose: ExposeOptions[]
}

/** As people type settings, in a file or in flags. `${NAME}` is a variable, so that no secret need be written down. */
export function typed (file: string, env: Platform['env']): Spelling {
  const path = z.string().min(1).transform(given => pathFrom(file, given))
  const text = z.string('must be text. Put it in quotes').transform((given, context) => given.replace(VARIABLE, (whole, escape: string, name: string) => {
    if (escape !== '') { return whole.slice(1) }
    if ((env[name] ?? '') === '') { context.addIssue({ code: 'custom', message: `the variable ${name} is not set` }) }
    return env[name] ?? ''
  }))
  return { text, path, duration, codec: z.union([BUILT_IN_CODEC, z.string().regex(/\.[cm]?[jt]s$/, CODEC_RULE).pipe(path)], CODEC_RULE) }
}

/** Paths start at the file's folder, and commands run there. */
export function readExposeFile (path: string, { storage, env }: Platform): ExposeFile {
  const schema = settings({
    name: plainName.optional(),
    allowedTenants: listSetting(plainName.or(z.literal('*'))).optional(),
    expose: z.array(upstreamSetting(typed(path, env)), 'must be a list of what to expose').min(1, 'lists nothing')
  })
  const file = parseYaml(schema, readUsersFile('what to expose from', path, storage), path)
  return { ...file, expose: file.expose.map(one => 'mcp' in one && Array.isArray(one.mcp) ? { cwd: pathFrom(path, '.'), ...one } : one) }
}
