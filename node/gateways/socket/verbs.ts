import { ReachError } from '../../../protocols/reach-error.ts'
import { follow } from '../core/follow.ts'
import { viewTask } from '../core/task-view.ts'
import type { Frame } from './frames.ts'
import type { CallOptions, Context, Session } from '../../index.ts'
import type { Caller } from '../core/caller.ts'

/** One request from a client. */
export interface Errand {
  frame: Frame
  caller: Caller
  /** Of the run that makes it, if one does. */
  ctx?: Context
  signal: AbortSignal
  /** Returns a promise if the client is behind. */
  send(type: 'item' | 'message' | 'missed' | 'ready', value?: unknown): Promise<void> | undefined
  progress(value: unknown): void
}

/** What a verb with items resolves to. */
export const END = Symbol('end')

function calling ({ frame, signal, progress }: Errand): CallOptions {
  const { progress: wantsProgress, ...options } = frame.options ?? {}
  return { ...options, signal, onProgress: wantsProgress === true ? progress : undefined }
}

async function pass (items: AsyncIterable<unknown>, { send }: Errand): Promise<typeof END> {
  for await (const item of items) { await send('item', item) }
  return END
}

function sessionOf ({ frame, caller, ctx }: Errand): Session {
  const session = frame.session === undefined ? ctx?.session : caller.session(frame.session)
  if (session === undefined) { throw new ReachError('INVALID_INPUT', 'this needs a "session", or a "parent" that has one.') }
  return session
}

/** The requests that need nothing of the socket, by their `type`. */
export const VERBS = new Map(Object.entries<(errand: Errand, frame: Frame) => Promise<unknown>>({
  call: (errand, { capability, input }) => errand.caller.call(capability, input, calling(errand)),
  stream: (errand, { capability, input }) => pass(errand.caller.stream(capability, input, calling(errand)), errand),
  fanout: (errand, { capability, input }) => pass(errand.caller.fanout(capability, input, calling(errand)), errand),
  ask: (errand, { text, input }) => errand.caller.ask(text, input, calling(errand)),
  notify: ({ caller }, { capability, input, options }) => caller.notify(capability, input, options),
  match: ({ caller, signal }, { text, options }) => caller.match(text, { ...options, signal }),
  find: ({ caller }, { capability, options }) => caller.find(capability, options),
  capabilities: ({ caller }, { options }) => caller.capabilities(options),

  submit: async ({ caller }, { capability, input, options }) => viewTask(await caller.submit(capability, input, options)),
  tasks: ({ caller }, { options }) => caller.tasks(options),
  task: async ({ caller }, { task }) => viewTask(await caller.task(task)),
  'task.result': async ({ caller, signal }, { task }) => (await caller.task(task)).result({ signal }),
  'task.events': async (errand, { task, options }) => pass((await errand.caller.task(task)).events({ ...options, signal: errand.signal }), errand),
  'task.cancel': async ({ caller }, { task }) => (await caller.task(task)).cancel(),

  publish: ({ caller }, { topic, value }) => caller.publish(topic, value),
  broadcast: ({ caller, signal }, { topic, value, options }) => caller.broadcast(topic, value, { ...options, signal }),
  subscribe: ({ caller, signal, send }, { topic }) => follow(caller, topic, { signal, send, ready: () => { void send('ready') } }),

  'session.get': (errand, { key }) => sessionOf(errand).get(key),
  'session.set': (errand, { key, value }) => sessionOf(errand).set(key, value),
  'session.state': errand => sessionOf(errand).state(),
  'session.append': (errand, { key, value }) => sessionOf(errand).append(key, value),
  'session.events': (errand, { options }) => sessionOf(errand).events(options)
}))
