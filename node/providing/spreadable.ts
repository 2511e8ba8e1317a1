import type { Context } from '../interface.ts'

/** The type makes sure that none is missing. */
const FIELDS = Object.keys({
  caller: true,
  signal: true,
  timeLeft: true,
  traceId: true,
  traceparent: true,
  tracestate: true,
  session: true,
  metadata: true,
  progress: true,
  handoff: true,
  handedOff: true,
  taskId: true,
  key: true,
  attempt: true,
  transaction: true,
  call: true,
  stream: true,
  notify: true,
  fanout: true,
  match: true,
  ask: true,
  submit: true,
  find: true,
  publish: true,
  subscribe: true,
  broadcast: true
} satisfies Record<keyof Context, true>)

const AS_OWN_FIELDS: ProxyHandler<Context> = {
  get: (ctx, name) => ctx[name as keyof Context],
  ownKeys: ctx => [...new Set([...FIELDS, ...Reflect.ownKeys(ctx)])],
  getOwnPropertyDescriptor: (ctx, name) => Reflect.getOwnPropertyDescriptor(ctx, name) ?? (
    FIELDS.includes(name as string) ? { enumerable: true, configurable: true, get: () => ctx[name as keyof Context] } : undefined
  )
}

/** Lets `{ ...ctx }` see the getters of its class. Giving each context fields of its own would cost every call. */
export function spreadable (ctx: Context): Context {
  return new Proxy(ctx, AS_OWN_FIELDS)
}
