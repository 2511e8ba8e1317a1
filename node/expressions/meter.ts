import type { ASTNode } from '@marcbachmann/cel-js'

type Evaluate = (this: ASTNode, ...state: unknown[]) => unknown

/** Text and bytes are handled in bulk, so this many count as one step. */
const BYTES_A_STEP = 16
/** Making an error is slow, and a loop may swallow one on every turn. */
const ERROR_STEPS = 200
const WALKING_OPERATORS = new Set(['==', '!=', 'in', '+', '<', '<=', '>', '>=', 'call', 'rcall'])
const SELECTING_OPERATORS = new Set(['.', '.?', '[]', '[?]'])
/** These take no longer for a large value, or are charged turn by turn. */
const SHALLOW_FUNCTIONS = new Set(['size', 'has', 'dyn', 'type', 'bind', 'all', 'exists', 'exists_one', 'map', 'filter', 'orValue', 'or', 'hasValue', 'value'])

function children ({ op, args }: ASTNode): ASTNode[] {
  return op === 'value' ? [] : [args as unknown].flat(2).filter((arg): arg is ASTNode => typeof arg === 'object' && arg !== null)
}

/** Whether it only names a variable or a part of one, which can be no larger than what it was given. */
function isPath (node: ASTNode): boolean {
  return node.op === 'id' || (SELECTING_OPERATORS.has(node.op) && isPath(children(node)[0]))
}

export function nodesOf (node: ASTNode): ASTNode[] {
  return [node, ...children(node).flatMap(nodesOf)]
}

/** Bounds an evaluation by counting its steps. cel-js bounds only an expression's size, and a short one can loop for hours. */
export class Meter {
  private left = 0
  private lastError: unknown
  /** Made once, since `exists` and `||` swallow errors and go on. */
  private readonly spent = new Error('out of steps')

  get isSpent (): boolean {
    return this.left < 0
  }

  fill (steps: number): void {
    this.left = steps
  }

  charge (steps: number): void {
    if ((this.left -= steps) < 0) { throw this.spent }
  }

  /** Each node costs a step, and a value that is compared, joined, searched or built as the result costs its size. */
  attach (node: ASTNode, isWalked = !isPath(node)): void {
    const isShallow = (node.op === 'call' || node.op === 'rcall') && SHALLOW_FUNCTIONS.has(node.args[0])
    for (const child of children(node)) { this.attach(child, WALKING_OPERATORS.has(node.op) && !isShallow) }
    let evaluate = (node as ASTNode & { evaluate: Evaluate }).evaluate
    let isRunning = false
    const metered: Evaluate = (evaluator, ast, context) => {
      if (isRunning) { return evaluate.call(node, evaluator, ast, context) }
      this.charge(1)
      isRunning = true
      try {
        const value = evaluate.call(node, evaluator, ast, context)
        if (isWalked) { this.weigh(value) }
        return value
      } catch (err) {
        if (err !== this.lastError) { this.left -= ERROR_STEPS }
        throw (this.lastError = err)
      } finally {
        isRunning = false
      }
    }
    // A node replaces its own `evaluate` when it first runs, and calls the new one from the old, which must not cost twice.
    Object.defineProperty(node, 'evaluate', { get: () => metered, set: (specialised: Evaluate) => { evaluate = specialised } })
  }

  private weigh (value: unknown): void {
    if (typeof value === 'string' || value instanceof Uint8Array) {
      this.charge(value.length / BYTES_A_STEP)
    } else if (typeof value === 'object' && value !== null) {
      const parts = Array.isArray(value) ? value : Object.values(value)
      this.charge(parts.length)
      for (const part of parts) { this.weigh(part) }
    }
  }
}
