import { topicName, topicPattern } from '../../protocols/broadcast/topic.ts'
import { quote } from '../../protocols/field-path.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import type { z } from 'zod'

function checker (schema: z.ZodString, what: string): (given: unknown) => string {
  return given => {
    const { data, error } = schema.safeParse(given)
    if (data !== undefined) { return data }
    throw new ReachError('INVALID_INPUT', `the ${what}${typeof given === 'string' ? ` ${quote(given)}` : ''} ${error.issues[0].message}.`)
  }
}

export const checkTopic = checker(topicName, 'topic')
export const checkPattern = checker(topicPattern, 'pattern')
