import { scopes } from './time/process.ts'
import type { Process } from './time/process.ts'
import type { Waits } from './time/waits.ts'

export interface HandleParts {
  label: string
  process: Process
  waits: Waits
  /** Why nothing can be asked of it any more, if so. */
  death(): Error | undefined
  /** Told of each use of a method that returns a promise. `by` is the use that gave the object, if any. */
  used(use: Use, result: Promise<unknown>, by?: Use): void
}

export interface Use {
  method: PropertyKey
  values: unknown[]
}

/** They only read memory, so they answer even while the process is paused or dead. */
const READS = new Set<PropertyKey>(['on', 'stats', 'peers', 'status', 'agents', 'capabilities', 'routing', Symbol.asyncIterator])
/** They return an iterable, and send nothing until it is read. */
const ITERABLES = new Set<PropertyKey>(['stream', 'fanout', 'events'])

/** Such as a stream, or what `provide` resolves to, and unlike anything that crosses the wire. */
function hasMethods (value: unknown): value is object {
  if (typeof value !== 'object' || value === null || Array.isArray(value) || ArrayBuffer.isView(value) || value instanceof Date) { return false }
  return Object.getPrototypeOf(value) === Object.prototype ? Object.values(value).some(field => typeof field === 'function') : Object.getPrototypeOf(value) !== null
}

/** A handler or a listener runs as the user's code in that process, and so does each step of a generator that it returns. */
function asUser (callback: (...values: unknown[]) => unknown, { user }: Process): unknown {
  return (...values: unknown[]) => {
    const result = scopes.run(user, callback, ...values)
    if (Object.prototype.toString.call(result) !== '[object AsyncGenerator]') { return result }
    const generator = result as AsyncGenerator
    const steps: AsyncIterableIterator<unknown> = {
      [Symbol.asyncIterator]: () => steps,
      next: async () => scopes.run(user, async () => generator.next()),
      return: async value => scopes.run(user, async () => generator.return(value))
    }
    return steps
  }
}

/**
 * The real agent or hub, as the test holds it. Each method runs inside its process, and time moves on
 * while the promise that it returned is pending. It knows no verb by name, so new ones need no work here.
 */
export function handle<Target extends object> (target: Target, parts: HandleParts, by?: Use): Target {
  const { label, process, waits } = parts

  function invoke (use: Use, method: (...values: unknown[]) => unknown): unknown {
    const values = use.values.map(value => typeof value === 'function' ? asUser(value as typeof method, process) : value)
    const run = (): unknown => scopes.run(process.product, () => method.apply(target, values))
    const wrap = (value: unknown): unknown => hasMethods(value) ? handle(value, parts, use.method === 'provide' ? use : by ?? use) : value
    if (READS.has(use.method)) { return use.method === Symbol.asyncIterator ? wrap(run()) : run() }
    if (ITERABLES.has(use.method)) { return wrap(run()) }
    const death = parts.death()
    if (death !== undefined) { return use.method === 'stop' || use.method === Symbol.asyncDispose ? Promise.resolve() : Promise.reject(death) }
    const result = process.state === 'paused' ? new Promise<void>(resolve => { process.soon(resolve) }).then(run) : run()
    if (!(result instanceof Promise)) { return wrap(result) }
    parts.used(use, result, by)
    const [first] = (by ?? use).values
    return waits.track(`${label}.${String((by ?? use).method)}(${typeof first === 'string' ? `"${first}"` : ''})`, result.then(wrap), process)
  }

  return new Proxy(target, {
    get (_, name) {
      const found: unknown = Reflect.get(target, name)
      if (name === 'tasks' && hasMethods(found)) { return handle(found, parts) }
      if (typeof found !== 'function' || name === 'constructor') { return found }
      return (...values: unknown[]) => {
        const result = invoke({ method: name, values }, found as (...values: unknown[]) => unknown)
        // Its promise is safe to ignore.
        if (name === 'notify' || name === 'publish') { (result as Promise<void>).catch(() => {}) }
        return result
      }
    }
  })
}
