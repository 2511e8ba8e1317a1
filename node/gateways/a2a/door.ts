import { A2A_PROTOCOL_VERSION, A2A_VERSION_HEADER, SSE_HEADERS, formatSSEErrorEvent, formatSSEEvent } from '@a2a-js/sdk'
import { A2AError, A2A_ERROR_CODE, VersionNotSupportedError, fromJsonRpcErrorResponse, toJsonRpcError } from '@a2a-js/sdk/errors'
import { JsonRpcTransportHandler, ServerCallContext, validateVersion } from '@a2a-js/sdk/server'
import { messageOf } from '../../../protocols/reach-error.ts'
import { valueReply } from '../core/failure.ts'
import { ROOT, cardJson } from './card.ts'
import { Requests } from './requests.ts'
import { asJsonRpc, restFailure, restReply } from './rest.ts'
import { Streams } from './streams.ts'
import { A2aTasks } from './tasks.ts'
import type { DoorParts, Reply } from '../core/door.ts'
import type { LoadedDoor } from '../core/lazy-door.ts'
import type { Visit } from '../core/visit.ts'

type Answer = Exclude<Awaited<ReturnType<JsonRpcTransportHandler['handle']>>, AsyncGenerator>

/** How one of A2A's two bindings puts things. */
interface Binding {
  reply(answer: Answer): Reply
  event(answer: Answer): unknown
}

const JSON_RPC: Binding = { reply: answer => valueReply(answer), event: answer => answer }

const errorOf = (answer: Answer): A2AError => {
  const { error } = answer as Parameters<typeof fromJsonRpcErrorResponse>[0]
  const [{ metadata }] = error.data as unknown as Array<Pick<A2AError, 'metadata'>> ?? [{}]
  return error.code === A2A_ERROR_CODE.INTERNAL_ERROR ? new A2AError({ message: error.message, metadata }) : fromJsonRpcErrorResponse({ jsonrpc: '2.0', id: null, error })
}

const REST: Binding = {
  reply: answer => answer.error === undefined ? restReply(answer.result) : restFailure(errorOf(answer)),
  event: answer => answer.error === undefined ? answer.result : JSON.parse(String(restFailure(errorOf(answer)).body))
}

function failed (request: Record<string, unknown>, thrown: unknown): Answer {
  return { jsonrpc: '2.0', id: request.id as Answer['id'] ?? null, error: toJsonRpcError(thrown) }
}

/** A2A 1.0: the agent card, and both HTTP bindings. */
export class A2aDoor implements LoadedDoor {
  private readonly tasks: A2aTasks
  private readonly streams: Streams

  constructor (private readonly parts: DoorParts) {
    this.tasks = new A2aTasks(parts)
    this.streams = new Streams(parts.clock)
  }

  async serve (visit: Visit): Promise<Reply> {
    if (visit.path.endsWith('/agent-card.json')) { return valueReply(cardJson(this.parts.agent.name, visit.base, await visit.caller.capabilities())) }
    if (visit.method !== 'POST' || (visit.path !== ROOT && visit.path !== `${ROOT}/`)) { return this.answer(visit, asJsonRpc(visit), REST) }
    let request: unknown
    try {
      request = visit.json()
    } catch (err) {
      return valueReply({ jsonrpc: '2.0', id: null, error: { code: A2A_ERROR_CODE.PARSE_ERROR, message: messageOf(err) } }, 400)
    }
    return this.answer(visit, { ...request as object }, JSON_RPC)
  }

  drain (): void {
    this.streams.end()
  }

  private async answer (visit: Visit, request: Record<string, unknown>, binding: Binding): Promise<Reply> {
    const wait = new AbortController()
    const requests = new Requests(this.parts, this.tasks, visit, AbortSignal.any([visit.signal, wait.signal]))
    const requestedVersion = visit.header(A2A_VERSION_HEADER.toLowerCase()) ?? visit.query.get(A2A_VERSION_HEADER) ?? undefined
    const context = new ServerCallContext({ requestedVersion })
    try {
      if (requestedVersion === undefined) { throw new VersionNotSupportedError(`Send the header "${A2A_VERSION_HEADER}: ${A2A_PROTOCOL_VERSION}". Without it a request is of version 0.3, which is not supported.`) }
      validateVersion(context.requestedVersion, await requests.getAgentCard())
      const answer = await new JsonRpcTransportHandler(requests).handle(request, context)
      if (!(Symbol.asyncIterator in answer)) { return binding.reply(answer) }
      // A request that is refused gets an error, and no stream.
      const first = await answer.next()
      const events = async function * (): AsyncGenerator<string> {
        try {
          for (let step = first; step.done !== true; step = await answer.next()) { yield formatSSEEvent(binding.event(step.value)) }
        } catch (err) {
          yield formatSSEErrorEvent(binding.event(failed(request, err)))
        }
      }
      return { status: 200, headers: Object.fromEntries(new Headers(SSE_HEADERS)), body: this.streams.keepAlive(events(), wait, visit) }
    } catch (err) {
      return binding.reply(failed(request, err))
    }
  }
}
