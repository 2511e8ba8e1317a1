import timers from 'node:timers'
import timerPromises from 'node:timers/promises'
import { promisify } from 'node:util'
import { VirtualTimeout } from './virtual-timeout.ts'
import type { Process, Scope } from './process.ts'
import type { TimerKind } from './virtual-timeout.ts'
import type { TimerOptions } from 'node:timers'

/** Code that reads the clock this often without yielding is waiting for it to move. */
const SPINNING = 200_000

/** An object, one of its properties, and what stands in for it during a run. */
export type StandIn = [owner: object, name: string, value: unknown]

type Callable = (...values: never[]) => unknown

function readClock (process: Process): Process {
  if (++process.parts.agenda.reads > SPINNING) { process.parts.agenda.now++ }
  return process
}

async function wait<Value> (scope: Scope, kind: TimerKind, ms?: number, value?: Value, { signal, ref = true }: TimerOptions = {}): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    const onAbort = (): void => {
      timeout.close()
      reject(Object.assign(new Error('The operation was aborted', { cause: signal?.reason }), { name: 'AbortError', code: 'ABORT_ERR' }))
    }
    const timeout = new VirtualTimeout(scope, kind, () => {
      signal?.removeEventListener('abort', onAbort)
      resolve(value)
    }, ms)
    if (!ref) { timeout.unref() }
    if (signal?.aborted === true) { onAbort() } else { signal?.addEventListener('abort', onAbort, { once: true }) }
  })
}

function timeoutSignal (scope: Scope, ms: number): AbortSignal {
  const controller = new AbortController()
  new VirtualTimeout(scope, 'timeout', () => { controller.abort(new DOMException('The operation was aborted due to timeout', 'TimeoutError')) }, ms).unref()
  return controller.signal
}

/**
 * Virtual versions of the globals through which libp2p and users' code reach time and chance.
 * Each falls back on the real one when `current` finds no run, since a module may have kept it.
 */
export function standIns (current: () => Scope | undefined): StandIn[] {
  function method<Values extends unknown[]> (owner: object, name: string, virtual: (scope: Scope, ...values: Values) => unknown): StandIn {
    const real = Reflect.get(owner, name) as Callable
    return [owner, name, (...values: Values) => {
      const scope = current()
      return scope === undefined ? Reflect.apply(real, owner, values) : virtual(scope, ...values)
    }]
  }

  const sleep = method(timerPromises, 'setTimeout', async (scope, ms?: number, value?: unknown, options?: TimerOptions) => wait(scope, 'timeout', ms, value, options))
  const pass = method(timerPromises, 'setImmediate', async (scope, value?: unknown, options?: TimerOptions) => wait(scope, 'immediate', 0, value, options))
  const callbacks = [globalThis, timers].flatMap((owner): StandIn[] => {
    const timer = (name: string, kind: TimerKind): StandIn => method(owner, name, (scope, callback: Callable, ...values: unknown[]) => {
      const ms = kind === 'immediate' ? 0 : Number(values.shift())
      return new VirtualTimeout(scope, kind, function (this: unknown) { Reflect.apply(callback, this, values) }, ms)
    })
    const [timeout, immediate] = [timer('setTimeout', 'timeout'), timer('setImmediate', 'immediate')]
    Object.assign(timeout[2] as Callable, { [promisify.custom]: sleep[2] })
    Object.assign(immediate[2] as Callable, { [promisify.custom]: pass[2] })
    return [timeout, immediate, timer('setInterval', 'interval'), ...['clearTimeout', 'clearInterval', 'clearImmediate'].map((name): StandIn => {
      const real = Reflect.get(owner, name) as (timer: unknown) => void
      return [owner, name, (timer: unknown) => { if (timer instanceof VirtualTimeout) { timer.close() } else { real(timer) } }]
    })]
  })

  const now = method(Date, 'now', ({ process }) => readClock(process).now())[2] as () => number
  const date: DateConstructor = new Proxy(Date, {
    get: (real, name) => name === 'now' ? now : Reflect.get(real, name),
    construct: (Real, values, target) => Reflect.construct(Real, values.length === 0 ? [now()] : values, target === date ? Real : target),
    apply: Real => new Real(now()).toString()
  })
  const realRandomValues = crypto.getRandomValues.bind(crypto)

  return [
    ...callbacks,
    sleep,
    pass,
    method(timerPromises, 'setInterval', async function * (scope, ms?: number, value?: unknown, options?: TimerOptions) {
      for (;;) { yield await wait(scope, 'timeout', ms, value, options) }
    }),
    method(AbortSignal, 'timeout', timeoutSignal),
    [globalThis, 'Date', date],
    method(performance, 'now', ({ process }) => readClock(process).monotonic()),
    method(Math, 'random', ({ process }) => process.parts.random.fraction()),
    // The DHT picks its keys with this. The user's own secrets stay unguessable.
    method(crypto, 'getRandomValues', ({ process, isUser }, view: Uint8Array<ArrayBuffer>) => {
      if (isUser) { return realRandomValues(view) }
      new Uint8Array(view.buffer, view.byteOffset, view.byteLength).set(process.parts.random.bytes(view.byteLength))
      return view
    })
  ]
}
