import { z } from 'zod'
import { valueReply } from '../core/failure.ts'
import { follow } from '../core/follow.ts'
import { TIMEOUT, route } from './route.ts'
import type { Route } from './route.ts'

const BROADCAST = { ...TIMEOUT, all: z.stringbool().optional().describe('Counts agents that do not subscribe as missing.'), priority: z.enum(['control', 'normal']).optional() }

export const TOPICS: Route[] = [
  route({ method: 'POST', path: '/v1/publish/{topic}', summary: 'Publish the body.', answers: 202 }, {}, async ({ visit, name }) => {
    await visit.caller.publish(name, visit.json())
    return valueReply(null, 202)
  }),

  route({ method: 'POST', path: '/v1/broadcast/{topic}', summary: 'Publish the body, and wait for each subscriber to confirm.' }, BROADCAST, async ({ visit, name, query }) => (
    valueReply(await visit.caller.broadcast(name, visit.json(), { ...query, signal: visit.signal }))
  )),

  route({ method: 'GET', path: '/v1/subscribe/{pattern}', summary: 'The messages on the topics that match.', answers: 'events' }, {}, async ({ visit, name, feeds }) => (
    feeds.open(visit, { isEndless: true, run: async outlet => follow(visit.caller, name, outlet) })
  ))
]
