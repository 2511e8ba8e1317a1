import { lazy } from '../lazy.ts'
import type { Meter } from './meter.ts'
import type { Environment } from '@marcbachmann/cel-js'
import type { RE2JS } from 're2js'

/** What `matches` is renamed to. The library's own uses `RegExp`, which can backtrack without end. */
export const LINEAR_MATCHES = 'matchesRe2'

const MAX_PATTERN = 512
const COMPILE_STEPS = 1000

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b
}

export function compilePattern (pattern: string): RE2JS {
  if (pattern.length > MAX_PATTERN) { throw new Error(`a pattern may have at most ${MAX_PATTERN} characters`) }
  return lazy('re2js').RE2JS.compile(pattern)
}

/** CEL as this product speaks it. With no `variables`, any name may be used. */
export function createEnvironment (variables: readonly string[] | undefined, meter: Meter, patterns: Map<string, RE2JS>): Environment {
  const { Environment } = lazy('@marcbachmann/cel-js')
  const environment = new Environment({ unlistedVariablesAreDyn: variables === undefined, homogeneousAggregateLiterals: false, enableOptionalTypes: true, limits: { maxDepth: 64 } })
  for (const name of variables ?? []) { environment.registerVariable(name, 'dyn') }
  // Every number in a value is a double, and people write `celsius * 9 / 5`.
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    for (const signature of [`double ${operator} int`, `int ${operator} double`]) {
      environment.registerOperator(`${signature}: double`, (a: number | bigint, b: number | bigint) => apply(Number(a), Number(b)))
    }
  }
  environment.registerOperator('double % double: double', ARITHMETIC['%'])
  environment.registerFunction(`string.${LINEAR_MATCHES}(string): bool`, (text: string, source: string) => {
    const known = patterns.get(source)
    const pattern = known ?? compilePattern(source)
    meter.charge(pattern.programSize() * (text.length / 4 + (known === undefined ? COMPILE_STEPS : 0)))
    return pattern.matcher(text).find()
  })
  return environment
}
