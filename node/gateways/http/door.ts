import { ReachError } from '../../../protocols/reach-error.ts'
import { failureReply, unknownPath, valueReply } from '../core/failure.ts'
import { CALLING } from './calling.ts'
import { Feeds } from './feeds.ts'
import { describeDoor } from './openapi.ts'
import { TENANT, route } from './route.ts'
import { TASKS } from './tasks.ts'
import { TOPICS } from './topics.ts'
import type { Route } from './route.ts'
import type { Door, DoorParts, Reply } from '../core/door.ts'
import type { Visit } from '../core/visit.ts'

/** The third part of a path is the one that varies. */
const PATH = /^(\/v1\/[^/]+)(?:\/([^/]+)(\/[^/]+)?)?$/

function decode (part: string): string {
  try {
    return decodeURIComponent(part)
  } catch {
    throw new ReachError('INVALID_INPUT', 'the path is not percent-encoded UTF-8.')
  }
}

/** The network's verbs as plain HTTP, with JSON bodies and server-sent events. */
export class HttpDoor implements Door {
  private readonly feeds: Feeds
  private readonly byPath = new Map<string, Route[]>()

  constructor (parts: DoorParts, resumeWindow: number) {
    this.feeds = new Feeds(parts, resumeWindow)
    const routes: Route[] = [...CALLING, ...TASKS, ...TOPICS, route({ method: 'GET', path: '/v1/openapi.json', summary: 'This document.' }, TENANT, async ({ visit, query }) => (
      valueReply(describeDoor(routes, await visit.caller.capabilities(query), { url: visit.base, name: parts.agent.name }))
    ))]
    for (const one of routes) {
      const key = one.path.replace(/\/\{\w+\}/, '/')
      this.byPath.set(key, [...this.byPath.get(key) ?? [], one])
    }
  }

  serves (path: string): boolean {
    return path.startsWith('/v1/') || path === '/openapi.json'
  }

  serve (visit: Visit): Promise<Reply> {
    const [, verb = `/v1${visit.path}`, name = '', rest = ''] = PATH.exec(visit.path) ?? []
    const routes = this.byPath.get(name === '' ? verb : `${verb}/${rest}`)
    if (routes === undefined) { throw unknownPath(visit.path) }
    const found = routes.find(({ method }) => method === visit.method)
    if (found !== undefined) { return found.serve(visit, name.includes('%') ? decode(name) : name, this.feeds) }
    const allow = routes.map(({ method }) => method).join(', ')
    const reply = failureReply(new ReachError('INVALID_INPUT', `${routes[0].path} takes ${allow}, and not ${visit.method}.`, { details: { reason: 'wrong method' } }))
    return Promise.resolve({ ...reply, headers: { ...reply.headers, allow } })
  }

  drain (): void {
    this.feeds.drain()
  }

  close (): void {
    this.feeds.close()
  }
}
