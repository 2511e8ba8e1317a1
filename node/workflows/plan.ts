import { quote } from '../../protocols/field-path.ts'
import { nearNames } from '../../protocols/near-names.ts'
import { messageOf } from '../../protocols/reach-error.ts'
import { compileExpression } from '../expressions/expression.ts'
import { compileMapping } from '../expressions/mapping.ts'
import { Selection } from '../routing/selection.ts'
import { Graph } from './graph.ts'
import type { ActionDefinition, Definition, StepDefinition } from './definition.ts'
import type { ExpressionOptions } from '../expressions/expression.ts'
import type { Build, Mapping } from '../expressions/mapping.ts'
import type { FindOptions } from '../interface.ts'

/** Enough to walk the longest list that a step may map over, several times. */
const EXPRESSION_STEPS = 2_000_000
const OWN_NAMES = ['input', 'errors', 'error', 'item', 'index']

export type Fault = (path: PropertyKey[], message: string) => void

export interface Action extends Pick<ActionDefinition, 'capability' | 'intent' | 'timeout'> {
  input?: Build
  key?: Build
  choice: FindOptions
}

export interface Step extends Pick<StepDefinition, 'needs' | 'concurrency' | 'onFailure'> {
  name: string
  /** The earlier steps that its expressions mention. */
  reads: Set<string>
  condition?: Build
  list?: Build
  action: Action
  fallback?: Action
}

/** A workflow, checked and compiled. */
export interface Plan {
  definition: Definition
  graph: Graph
  /** Each after all that it needs. */
  steps: Step[]
  output?: Build
}

/** Where an expression stands, and so what it may use. */
interface Scope {
  own: string[]
  sees(step: string): boolean
  reads: Set<string>
}

/** Every word that might be a name. Declaring only these keeps a long workflow quick to compile. */
function wordsIn (mapping: unknown, depth = 0): string[] {
  if (typeof mapping === 'string') { return mapping.match(/[A-Za-z_]\w*/g) ?? [] }
  return typeof mapping === 'object' && mapping !== null && depth < 32 ? Object.values(mapping).flatMap(part => wordsIn(part, depth + 1)) : []
}

function isUsableName (name: string): boolean {
  try {
    return /^[A-Za-z]\w{0,63}$/.test(name) && !OWN_NAMES.includes(name) && compileExpression(name, { variables: [name] }).evaluate({ [name]: 'own' }) === 'own'
  } catch {
    return false
  }
}

class Planner {
  readonly graph: Graph
  private readonly names: string[]
  private readonly usable: Set<string>

  constructor (private readonly definition: Definition, private readonly fault: Fault) {
    this.names = Object.keys(definition.steps)
    this.usable = new Set(this.names.filter(isUsableName))
    this.graph = new Graph(new Map(Object.entries(definition.steps).map(([name, { needs }]) => [name, needs])))
  }

  /** Returns whether the steps fit together. If they do not, their expressions would only repeat that. */
  checkGraph (): boolean {
    const { definition: { steps }, names, graph: { cycle } } = this
    const faults: Array<Parameters<Fault>> = []
    for (const name of names) {
      if (!this.usable.has(name)) { faults.push([['steps', name], `${quote(name)} cannot name a step, since expressions use it as a variable. Use ASCII letters, digits and _, and no word that CEL or a workflow reserves (${OWN_NAMES.join(', ')})`]) }
      steps[name].needs.forEach((need, at) => {
        if (Object.hasOwn(steps, need)) { return }
        const [near] = nearNames(need, names)
        faults.push([['steps', name, 'needs', at], `there is no step ${quote(need)}.${near === undefined ? '' : ` Did you mean "${near}"?`}`])
      })
    }
    if (cycle !== undefined) { faults.push([['steps', cycle[0], 'needs'], `the steps form a cycle, so none could start: ${cycle.join(' needs ')}`]) }
    for (const fault of faults) { this.fault(...fault) }
    return faults.length === 0
  }

  step (name: string): Step {
    const given = this.definition.steps[name]
    const path = ['steps', name]
    const outer: Scope = { own: ['input', 'errors'], sees: earlier => this.graph.follows(name, earlier), reads: new Set() }
    const inner = given.map === undefined ? outer : { ...outer, own: [...outer.own, 'item', 'index'] }
    return {
      name,
      needs: given.needs,
      concurrency: given.concurrency,
      onFailure: given.onFailure,
      reads: outer.reads,
      condition: this.compile(given.if, [...path, 'if'], outer, { condition: true }),
      list: this.compile(given.map, [...path, 'map'], outer),
      action: this.action(given, path, inner),
      fallback: given.fallback && this.action(given.fallback, [...path, 'fallback'], { ...inner, own: [...inner.own, 'error'] })
    }
  }

  compile (mapping: Mapping | undefined, path: PropertyKey[], scope: Scope, options: ExpressionOptions = {}): Build | undefined {
    if (mapping === undefined) { return undefined }
    const read = [...new Set(wordsIn(mapping))].filter(word => this.usable.has(word) && scope.sees(word))
    for (const name of read) { scope.reads.add(name) }
    return compileMapping(mapping, { ...options, steps: EXPRESSION_STEPS, variables: [...scope.own, ...read] }, (inside, err) => {
      this.fault([...path, ...inside], `${messageOf(err)}${this.advice(messageOf(err))}`)
    })
  }

  private action (given: ActionDefinition, path: PropertyKey[], scope: Scope): Action {
    const { capability, intent, timeout, to, tenant, where, version } = given
    if ((capability === undefined) === (intent === undefined)) { this.fault(path, `must have a capability or an intent${capability === undefined ? '' : ', and not both'}`) }
    for (const [field, criteria] of Object.entries({ where: { where }, version: { version } })) {
      try {
        void new Selection(criteria)
      } catch (err) {
        this.fault([...path, field], messageOf(err).replace(`${field}: `, ''))
      }
    }
    return { capability, intent, timeout, choice: { to, tenant, where, version }, input: this.compile(given.input, [...path, 'input'], scope), key: this.compile(given.key, [...path, 'key'], scope) }
  }

  private advice (message: string): string {
    const unknown = /^Unknown variable: (\w+)/.exec(message)?.[1]
    if (unknown === undefined) { return '' }
    if (this.usable.has(unknown)) { return ` Add "${unknown}" to this step's needs.` }
    if (OWN_NAMES.includes(unknown)) { return ` Only a step with a ${unknown === 'error' ? 'fallback has it, in that' : 'map has it, in its'} input and key.` }
    const [near] = nearNames(unknown, [...this.names, 'input'])
    return near === undefined ? ` There is no such step. Text needs quotes of its own, as in "'${unknown}'".` : ` Did you mean "${near}"?`
  }
}

/** Reports every fault, with the path of its field. The plan is good only if there was none. */
export function planOf (definition: Definition, fault: Fault): Plan {
  const planner = new Planner(definition, fault)
  const { graph } = planner
  if (!planner.checkGraph()) { return { definition, graph, steps: [] } }
  const steps = graph.order.map(name => planner.step(name))
  return { definition, graph, steps, output: planner.compile(definition.output, ['output'], { own: ['input', 'errors'], sees: () => true, reads: new Set() }) }
}
