import { lazy } from '../lazy.ts'
import { checkSettings } from '../options.ts'
import { readUsersFile } from '../users-file.ts'
import { definitionSchema } from './definition.ts'
import { planOf } from './plan.ts'
import type { Plan } from './plan.ts'
import type { Storage } from '../platform/storage.ts'
import type { z } from 'zod'

function planSchema (isInCode: boolean): z.ZodType<Plan> {
  return definitionSchema(isInCode).transform((definition, context) => planOf(definition, (path, message) => { context.addIssue({ code: 'custom', path, message }) }))
}

/** Takes an object, the path of a YAML file, or YAML text of more than one line. Throws `INVALID_CONFIG`. */
export async function loadPlan (given: unknown, storage: Storage): Promise<Plan> {
  if (typeof given !== 'string') { return checkSettings(planSchema(true), given, 'workflow') }
  const { parseYaml } = lazy('./yaml.js')
  return given.includes('\n') ? parseYaml(planSchema(false), given, 'workflow') : parseYaml(planSchema(false), readUsersFile('the workflow', given, storage), given)
}
