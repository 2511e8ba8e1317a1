import { z } from 'zod'
import { fieldPath } from '../../protocols/field-path.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { compileExpression } from './expression.ts'
import type { ExpressionOptions } from './expression.ts'

const MAX_DEPTH = 16
/** The key whose expression gives fields to copy. */
const SPREAD = '...'

/** How to build a value. Text is CEL; maps and lists hold more mappings; anything else stands for itself. */
export type Mapping = string | number | boolean | null | Mapping[] | { [field: string]: Mapping }

export type Build = (variables: Record<string, unknown>) => unknown

type Report = (path: PropertyKey[], err: unknown) => void

function fieldsOf (value: unknown): Array<[string, unknown]> {
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) { return Object.entries(value) }
  throw new ReachError('INVALID_INPUT', `"${SPREAD}" needs a map to copy fields from.`)
}

function compile (mapping: unknown, options: ExpressionOptions, path: PropertyKey[], report: Report): Build {
  try {
    if (path.length > MAX_DEPTH) { throw new Error(`is nested more than ${MAX_DEPTH} deep`) }
    if (typeof mapping === 'string') { return compileExpression(mapping, options).evaluate }
    if (typeof mapping === 'function') { throw new Error('must be CEL. A function can stand only for the whole value') }
  } catch (err) {
    report(path, err)
    return () => undefined
  }
  if (typeof mapping !== 'object' || mapping === null) { return () => mapping }
  if (Array.isArray(mapping)) {
    const items = mapping.map((item, index) => compile(item, options, [...path, index], report))
    return variables => items.map(build => build(variables))
  }
  const fields = Object.entries(mapping).map(([name, field]) => ({ name, build: compile(field, options, [...path, name], report) }))
  return variables => Object.fromEntries(fields
    .flatMap(({ name, build }) => name === SPREAD ? fieldsOf(build(variables)) : [[name, build(variables)] as const])
    .filter(([, value]) => value !== undefined))
}

function refuse (path: PropertyKey[], err: unknown): never {
  throw new ReachError('INVALID_CONFIG', `${path.length === 0 ? '' : `${fieldPath('', path)}: `}${messageOf(err)}`)
}

/** Throws `INVALID_CONFIG`, unless `report` takes the faults. What it returns throws `INVALID_INPUT`, as an expression does. */
export function compileMapping (mapping: Mapping, options: ExpressionOptions, report: Report = refuse): Build {
  return compile(mapping, options, [], report)
}

/** A setting that holds a mapping. Each fault has the path of its field, and so its line in a file. */
export function mappingSetting (options: ExpressionOptions): z.ZodType<Mapping> {
  return z.custom<Mapping>().superRefine((mapping, context) => {
    compile(mapping, options, [], (path, err) => { context.addIssue({ code: 'custom', path, message: messageOf(err) }) })
  })
}
