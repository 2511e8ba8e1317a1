import { z } from 'zod'
import { ReachError } from '../../../protocols/reach-error.ts'
import { checkSettings, settings } from '../../options.ts'
import { valueReply } from '../core/failure.ts'
import { CALL, SELECTION, TENANT, TIMEOUT, count, route, text } from './route.ts'
import type { Outlet } from './feeds.ts'
import type { Asked, Route } from './route.ts'
import type { CallOptions, FanoutOutcome } from '../../index.ts'
import type { Reply } from '../core/door.ts'
import type { Visit } from '../core/visit.ts'

const askBody = settings({ text: z.string('must be what is asked for, in words'), input: z.unknown().optional() })

function wantsEvents (visit: Visit): boolean {
  return visit.header('accept')?.startsWith('text/event-stream') === true
}

async function streamed ({ visit, feeds }: Asked<unknown>, open: (options: CallOptions) => AsyncIterable<unknown>): Promise<Reply> {
  return feeds.open(visit, {
    async run ({ signal, send, progress }: Outlet) {
      for await (const item of open({ signal, onProgress: progress })) { await send('item', item) }
    }
  })
}

async function stream (asked: Asked<CallOptions>): Promise<Reply> {
  const { visit, name, query } = asked
  return streamed(asked, options => visit.caller.stream(name, visit.json(), { ...query, ...options }))
}

export const CALLING: Route[] = [
  route({ method: 'POST', path: '/v1/call/{capability}', summary: 'Call a capability. The body is its input, and the reply its result.' }, CALL, async asked => {
    const { visit, name, query } = asked
    return wantsEvents(visit) ? stream(asked) : valueReply(await visit.caller.call(name, visit.json(), { ...query, signal: visit.briefSignal }))
  }),

  route({ method: 'POST', path: '/v1/stream/{capability}', summary: 'Call a capability, and get its items and progress as they come.', answers: 'events' }, CALL, stream),

  route({ method: 'GET', path: '/v1/streams/{stream}', summary: 'Resume a stream.', answers: 'events' }, {}, async ({ visit, name, feeds }) => {
    const last = visit.header('last-event-id') ?? name
    if (last.split('.')[0] !== name) { throw new ReachError('INVALID_INPUT', 'the Last-Event-ID is of another stream.') }
    return feeds.resume(visit, last)
  }),

  route({ method: 'DELETE', path: '/v1/streams/{stream}', summary: 'Cancel a stream at once.', answers: 204 }, {}, async ({ visit, name, feeds }) => {
    feeds.cancel(visit, name)
    return { status: 204, headers: {} }
  }),

  route({ method: 'POST', path: '/v1/notify/{capability}', summary: 'Fire and forget. The reply says that a provider accepted it.', answers: 202 }, CALL, async ({ visit, name, query }) => {
    await visit.caller.notify(name, visit.json(), query)
    return valueReply(null, 202)
  }),

  route({ method: 'POST', path: '/v1/fanout/{capability}', summary: 'Call every provider. With "Accept: text/event-stream", each outcome is an event.' },
    { ...CALL, first: count('Stop after this many successes.'), concurrency: count('How many providers are called at once.') }, async asked => {
      const { visit, name, query } = asked
      const open = (options: CallOptions): AsyncIterable<FanoutOutcome> => visit.caller.fanout(name, visit.json(), { ...query, ...options })
      if (wantsEvents(visit)) { return streamed(asked, open) }
      const outcomes = []
      for await (const outcome of open({ signal: visit.signal })) { outcomes.push(outcome) }
      return valueReply(outcomes)
    }),

  route({ method: 'POST', path: '/v1/ask', summary: 'Call the capability that a text means. The body is { "text": ..., "input": ... }.' }, CALL, async ({ visit, query }) => {
    const { text, input } = checkSettings(askBody, visit.json() ?? {}, 'the request\'s body')
    let chosen = ''
    const reply = valueReply(await visit.caller.ask(text, input, { ...query, signal: visit.signal, onRoute: ({ capability }) => { chosen = capability } }))
    reply.headers['reach-capability'] = encodeURI(chosen)
    return reply
  }),

  route({ method: 'GET', path: '/v1/match', summary: 'The capabilities that a text may mean.' }, { ...TENANT, ...TIMEOUT, text: text('What is asked for.') }, async ({ visit, query: { text, ...query } }) => {
    if (text === undefined) { throw new ReachError('INVALID_INPUT', 'the query needs "text".') }
    return valueReply(await visit.caller.match(text, { ...query, signal: visit.signal }))
  }),

  route({ method: 'GET', path: '/v1/find/{capability}', summary: 'The providers that may be called now.' }, SELECTION, async ({ visit, name, query }) => valueReply(await visit.caller.find(name, query))),

  route({ method: 'GET', path: '/v1/capabilities', summary: 'What may be called now, with its schemas.' }, TENANT, async ({ visit, query }) => valueReply(await visit.caller.capabilities(query)))
]
