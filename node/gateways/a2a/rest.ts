import { A2A_CONTENT_TYPE } from '@a2a-js/sdk'
import { restStatusFor, toRestErrorBody } from '@a2a-js/sdk/errors'
import { ReachError, isErrorCode } from '../../../protocols/reach-error.ts'
import { failureReply } from '../core/failure.ts'
import { ROOT } from './card.ts'
import type { Reply } from '../core/door.ts'
import type { Visit } from '../core/visit.ts'
import type { A2AError } from '@a2a-js/sdk/errors'

/** The SDK serves REST only through Express, which would go round the gateway's entrance. The two bindings carry the same JSON, so each route is named by its JSON-RPC method. */
const ROUTES: Array<[RegExp, string]> = [
  [/^POST \/message:send$/, 'SendMessage'],
  [/^POST \/message:stream$/, 'SendStreamingMessage'],
  [/^GET \/tasks$/, 'ListTasks'],
  [/^GET \/tasks\/([^/:]+)$/, 'GetTask'],
  [/^POST \/tasks\/([^/:]+):cancel$/, 'CancelTask'],
  [/^(?:GET|POST) \/tasks\/([^/:]+):subscribe$/, 'SubscribeToTask'],
  [/^\w+ \/tasks\/([^/:]+)\/pushNotificationConfigs\b/, 'GetTaskPushNotificationConfig'],
  [/^GET \/extendedAgentCard$/, 'GetExtendedAgentCard']
]

function queryOf ({ query }: Visit): object {
  const given = Object.fromEntries([...query].filter(([, value]) => value !== ''))
  return { ...given, includeArtifacts: given.includeArtifacts === 'true' }
}

/** The JSON-RPC request that a REST request stands for. */
export function asJsonRpc (visit: Visit): Record<string, unknown> {
  const line = `${visit.method} ${visit.path.slice(ROOT.length).replace(/%3A/gi, ':')}`
  for (const [pattern, method] of ROUTES) {
    const found = pattern.exec(line)
    if (found === null) { continue }
    const body = visit.method === 'GET' ? queryOf(visit) : visit.json() ?? {}
    if (typeof body !== 'object') { throw new ReachError('INVALID_INPUT', 'the body must be a JSON object.') }
    return { jsonrpc: '2.0', id: 0, method, params: { ...body, id: found[1] } }
  }
  throw new ReachError('INVALID_INPUT', `A2A has no such operation. The agent card gives its address, which takes POST ${ROOT}/message:send and the like.`, { details: { reason: 'unknown path' } })
}

export function restReply (body: unknown, status = 200): Reply {
  return { status, headers: { 'content-type': A2A_CONTENT_TYPE, 'cache-control': 'no-store' }, body: JSON.stringify(body) }
}

/** One of our errors keeps the status that it has at every other door. */
export function restFailure (error: A2AError): Reply {
  const code = error.metadata?.code
  const { status, headers } = isErrorCode(code) ? failureReply(new ReachError(code, error.message)) : { status: restStatusFor(error), headers: {} }
  const reply = restReply(toRestErrorBody(error, status), status)
  return { ...reply, headers: { ...headers, ...reply.headers } }
}
