import { quote } from '../../protocols/field-path.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { lazy } from '../lazy.ts'
import { LINEAR_MATCHES, compilePattern, createEnvironment } from './environment.ts'
import { Meter, nodesOf } from './meter.ts'
import type { ASTNode, ParseError } from '@marcbachmann/cel-js'
import type { RE2JS } from 're2js'

const MAX_LENGTH = 4096
const DEFAULT_STEPS = 100_000

export interface ExpressionOptions {
  /** The names that it may use. Default: any. */
  variables?: readonly string[]
  /** Whether it must give true or false. */
  condition?: boolean
  /** How much work one evaluation may do. A million steps take about 100 ms. Default: 100,000. */
  steps?: number
}

export interface Expression {
  readonly source: string
  /** Every name that it mentions. */
  readonly names: ReadonlySet<string>
  /** Whole numbers come out as numbers, and an empty optional as undefined. Throws `INVALID_INPUT` if it fails, or runs out of steps. */
  evaluate(variables: Record<string, unknown>): unknown
}

function explain (source: string, err: unknown): { message: string, position?: number } {
  const { summary = messageOf(err), range } = err as Partial<ParseError>
  if (range === undefined) { return { message: `${summary}, in ${quote(source)}.` } }
  const lines = source.slice(0, range.start).split('\n')
  const place = `${lines.length > 1 ? `line ${lines.length}, ` : ''}column ${lines[lines.length - 1].length + 1}`
  return { message: `${summary.replace(/\.$/, '')}, at ${place} of ${quote(source)}.`, position: range.start }
}

function useLinearPatterns (nodes: ASTNode[], patterns: Map<string, RE2JS>): void {
  for (const node of nodes) {
    if (node.op !== 'rcall' || node.args[0] !== 'matches') { continue }
    node.args[0] = LINEAR_MATCHES
    const [pattern] = node.args[2]
    try {
      if (pattern?.op === 'value' && typeof pattern.args === 'string') { patterns.set(pattern.args, compilePattern(pattern.args)) }
    } catch (err) {
      throw Object.assign(new Error(messageOf(err)), { range: pattern.range })
    }
  }
}

function plainValues (): (value: unknown) => unknown {
  const { Optional } = lazy('@marcbachmann/cel-js')
  const plain = (value: unknown): unknown => {
    if (typeof value === 'bigint') { return Number.isSafeInteger(Number(value)) ? Number(value) : value }
    if (typeof value !== 'object' || value === null || value instanceof Date || ArrayBuffer.isView(value)) { return value }
    if (value instanceof Optional) { return value.hasValue() ? plain(value.value()) : undefined }
    if (Array.isArray(value)) { return value.map(plain) }
    // A uint wraps its number.
    if (typeof value.valueOf === 'function' && typeof value.valueOf() === 'bigint') { return plain(value.valueOf()) }
    // A spread defines its keys, so `__proto__` stays data.
    const fields: Record<string, unknown> = { ...value }
    for (const key of Object.keys(fields)) {
      if ((fields[key] = plain(fields[key])) === undefined) { Reflect.deleteProperty(fields, key) }
    }
    return fields
  }
  return plain
}

/** Compiles CEL, or throws `INVALID_CONFIG` with the position of the fault, which is also in `details.position`. */
export function compileExpression (source: string, { variables, condition = false, steps = DEFAULT_STEPS }: ExpressionOptions = {}): Expression {
  const [meter, patterns, plain] = [new Meter(), new Map<string, RE2JS>(), plainValues()]
  try {
    if (source.length > MAX_LENGTH) { throw new Error(`An expression may have at most ${MAX_LENGTH} characters`) }
    const run = createEnvironment(variables, meter, patterns).parse(source)
    const nodes = nodesOf(run.ast)
    useLinearPatterns(nodes, patterns)
    const { error, type } = run.check()
    if (error !== undefined) { throw error }
    if (condition && type !== 'bool' && type !== 'dyn') { throw new Error(`A condition must give true or false, not ${type}`) }
    meter.attach(run.ast)
    const evaluate: Expression['evaluate'] = values => {
      meter.fill(steps)
      try {
        const value: unknown = run(new Map(Object.entries(values)))
        meter.charge(0)
        if (condition && typeof value !== 'boolean') { throw new Error('The result is neither true nor false') }
        return plain(value)
      } catch (err) {
        throw new ReachError('INVALID_INPUT', meter.isSpent ? `${quote(source)} takes more than ${steps} steps.` : explain(source, err).message)
      }
    }
    return { source, evaluate, names: new Set(nodes.flatMap(node => node.op === 'id' ? [node.args] : [])) }
  } catch (err) {
    const { message, position } = explain(source, err)
    throw new ReachError('INVALID_CONFIG', message, { details: { position } })
  }
}
