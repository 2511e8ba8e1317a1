import { ReachError } from '../../../protocols/reach-error.ts'
import { cut } from './failures.ts'
import type { Carried, Operation } from './upstream.ts'
import type { Clock } from '../../../protocols/clock.ts'
import type { ErrorCode } from '../../../protocols/reach-error.ts'
import type * as GrpcJs from '@grpc/grpc-js'
import type { MethodDefinition } from '@grpc/proto-loader'

export type Grpc = typeof GrpcJs

interface Link {
  grpc: Grpc
  client: GrpcJs.Client
  clock: Clock
  headers: Record<string, string>
  ready(): Promise<void>
}

interface Method {
  name: string
  method: MethodDefinition<object, object>
  /** Of one request. */
  schema: Record<string, unknown>
}

const BY_STATUS: Record<string, ErrorCode> = {
  INVALID_ARGUMENT: 'INVALID_INPUT',
  OUT_OF_RANGE: 'INVALID_INPUT',
  DEADLINE_EXCEEDED: 'TIMEOUT',
  PERMISSION_DENIED: 'DENIED',
  UNAUTHENTICATED: 'DENIED',
  RESOURCE_EXHAUSTED: 'RATE_LIMITED',
  UNAVAILABLE: 'UNAVAILABLE'
}

/** Answers from a server that works. */
const EXPECTED = new Set(['NOT_FOUND', 'ALREADY_EXISTS', 'FAILED_PRECONDITION', 'ABORTED'])

/** No status says that nothing ran. The library makes up one of these, in its own words, when a connection breaks. */
function failure ({ code, details: text }: GrpcJs.ServiceError, grpc: Grpc): ReachError {
  const status = grpc.status[code]
  if (/^(Connection dropped|Call cancelled|Received RST_STREAM|Write error|read ECONNRESET)/.test(text)) { return cut(text, { status }) }
  return new ReachError(BY_STATUS[status] ?? 'HANDLER_FAILED', `the upstream answered ${status}: ${text}`, { retryable: false, details: { status, ...EXPECTED.has(status) ? { expected: true } : {} } })
}

/** On the wire every kind of method is a stream each way. */
async function * exchange ({ method }: Method, requests: object[], { signal, timeLeft, trace }: Carried, { grpc, client, clock, headers }: Link): AsyncGenerator<object> {
  signal.throwIfAborted()
  const metadata = new grpc.Metadata()
  for (const [name, value] of Object.entries({ ...trace, ...headers })) { metadata.set(name, value) }
  const call = client.makeBidiStreamRequest(method.path, method.requestSerialize, method.responseDeserialize, metadata, { deadline: clock.now() + timeLeft })
  const cancel = (): void => { call.cancel() }
  signal.addEventListener('abort', cancel)
  // Leaving the loop early cancels the call, which is then an error that nobody reads.
  call.on('error', () => {})
  try {
    for (const request of requests) { call.write(request) }
    call.end()
    yield * call as AsyncIterable<object>
  } catch (err) {
    throw failure(err as GrpcJs.ServiceError, grpc)
  } finally {
    signal.removeEventListener('abort', cancel)
    cancel()
  }
}

/** A stream of requests is given as an array. */
export function grpcOperation (described: Method, link: Link): Operation {
  const { name, method, schema: { $defs, ...message } } = described
  return {
    name,
    options: {
      input: { ...method.requestStream ? { type: 'array', items: message } : message, ...$defs === undefined ? {} : { $defs } },
      streams: method.responseStream,
      idempotent: ['NO_SIDE_EFFECTS', 'IDEMPOTENT'].includes(method.options.idempotency_level)
    },
    async run (input, carried) {
      await link.ready()
      const replies = exchange(described, (method.requestStream ? input : [input]) as object[], carried, link)
      if (method.responseStream) { return replies }
      let only: object | undefined
      for await (const reply of replies) { only = reply }
      if (only === undefined) { throw new ReachError('INVALID_OUTPUT', 'the upstream reported success, and sent no reply.') }
      return only
    }
  }
}
