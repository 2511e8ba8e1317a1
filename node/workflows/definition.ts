import { z } from 'zod'
import { capabilityName } from '../../protocols/names.ts'
import { TASK_LIFE } from '../../protocols/task.ts'
import { selection } from '../calling/verbs.ts'
import { duration } from '../duration.ts'
import { settings } from '../options.ts'
import type { Mapping } from '../expressions/mapping.ts'

const MAX_STEPS = 1000
const MAP_CONCURRENCY = 64

const cel = z.string('must be CEL, as text')
const anyCase = (value: unknown): unknown => typeof value === 'string' ? value.toLowerCase() : value

/** The shape of a workflow. A number of milliseconds is taken for a timeout only in code, as with every duration. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the schema is the type's source
export function definitionSchema (isInCode: boolean) {
  const timeout = z.preprocess(value => isInCode && typeof value === 'number' ? `${value}ms` : value, duration.pipe(z.number().max(TASK_LIFE, 'must be 3 days or less')))
  const action = {
    capability: capabilityName.optional(),
    intent: z.string().min(1).optional(),
    input: z.custom<Mapping>().optional(),
    key: cel.optional(),
    timeout: timeout.optional(),
    ...selection
  }
  const step = settings({
    ...action,
    needs: z.preprocess(value => typeof value === 'string' ? [value] : value, z.array(z.string(), 'must be a step\'s name, or a list of them')).default([]),
    if: z.preprocess(value => typeof value === 'boolean' ? String(value) : value, cel).optional(),
    map: cel.optional(),
    concurrency: z.number().int().positive().default(MAP_CONCURRENCY),
    fallback: z.preprocess(value => typeof value === 'string' ? { capability: value } : value, settings(action)).optional(),
    onFailure: z.preprocess(anyCase, z.enum(['stop', 'continue'], 'must be stop or continue. To fall back, give the step a fallback')).default('stop')
  })
  return settings({
    name: z.string().max(256).optional(),
    description: z.string().optional(),
    steps: z.record(z.string(), step, 'must be a map from each step\'s name to the step')
      .refine(steps => Object.keys(steps).length > 0 && Object.keys(steps).length <= MAX_STEPS, { error: `must hold from 1 to ${MAX_STEPS} steps`, abort: true }),
    output: z.custom<Mapping>().optional()
  })
}

export type Definition = z.output<ReturnType<typeof definitionSchema>>
export type StepDefinition = Definition['steps'][string]
export type ActionDefinition = NonNullable<StepDefinition['fallback']>
