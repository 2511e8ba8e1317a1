import { isIP } from 'node:net'
import { dirname, resolve } from 'node:path'
import { checkServerIdentity } from 'node:tls'
import { DIAL_TIMEOUT, MAX_VALUE_BYTES, SECOND } from '../../../protocols/limits.ts'
import { ReachError, messageOf } from '../../../protocols/reach-error.ts'
import { notSent } from './failures.ts'
import { grpcOperation } from './grpc-call.ts'
import { ProtoSchemas } from './proto-schema.ts'
import type { Grpc } from './grpc-call.ts'
import type { GrpcUpstream } from './interface.ts'
import type { Connect } from './upstream.ts'
import type { ChannelInterface } from '@grpc/grpc-js'
import type * as Loader from '@grpc/proto-loader'

const CHANNEL = {
  'grpc.max_receive_message_length': MAX_VALUE_BYTES,
  // A channel of its own, which has not learnt to wait from the one before.
  'grpc.use_local_subchannel_pool': 1,
  'grpc.initial_reconnect_backoff_ms': SECOND
}

/** A channel does not say why it failed. */
const UNTRUSTED = '. Is it running, with TLS, and is its certificate trusted? GRPC_DEFAULT_SSL_ROOTS_FILE_PATH names a file of CAs'

async function packages (): Promise<[Grpc, typeof Loader]> {
  return Promise.all([import('@grpc/grpc-js'), import('@grpc/proto-loader')]).catch(cause => {
    throw new ReachError('INVALID_CONFIG', 'exposing a gRPC service needs two more packages. Run `npm install @grpc/grpc-js @grpc/proto-loader`.', { cause })
  })
}

function load (loader: typeof Loader, { proto, include = [] }: GrpcUpstream): Loader.PackageDefinition {
  try {
    const includeDirs = [dirname(proto), ...include].map(folder => resolve(folder))
    return loader.loadSync(resolve(proto), { keepCase: true, longs: String, enums: String, defaults: true, includeDirs })
  } catch (err) {
    throw new ReachError('INVALID_CONFIG', `cannot load ${proto}: ${messageOf(err)}.`)
  }
}

/** A call is sent only on a channel that is ready, so that "unavailable" before then means that nothing ran. */
async function ready ({ connectivityState: states }: Grpc, channel: ChannelInterface, deadline: number, isSecure: boolean): Promise<void> {
  for (let state; (state = channel.getConnectivityState(true)) !== states.READY;) {
    if (state === states.TRANSIENT_FAILURE || state === states.SHUTDOWN) { throw notSent(`no gRPC connection could be made${isSecure ? UNTRUSTED : ''}`) }
    const from = state
    await new Promise<void>((resolve, reject) => {
      channel.watchConnectivityState(from, deadline, late => { if (late === undefined) { resolve() } else { reject(notSent('it does not answer')) } })
    })
  }
}

/** Each method of each service in the file is an operation, named as in `package.Service.Method`. */
export async function connectGrpc (settings: GrpcUpstream): Promise<Connect> {
  const [grpc, loader] = await packages()
  const definitions = load(loader, settings)
  const schemas = new ProtoSchemas(definitions)
  const methods = Object.entries(definitions).filter(([, definition]) => typeof definition.format !== 'string').flatMap(([service, definition]) => (
    Object.entries(definition as Loader.ServiceDefinition).map(([name, method]) => ({ name: `${service}.${name}`, method, schema: schemas.of(service, method.requestType.type) }))
  ))
  if (methods.length === 0) { throw new ReachError('INVALID_CONFIG', `${settings.proto} defines no service with a method.`) }
  const isSecure = settings.grpc.startsWith('grpcs:')
  const address = settings.grpc.replace(/^grpcs?:\/\//, '')
  const host = address.replace(/^\[|\]?:\d+$/g, '')
  // The library sends even an IP address as TLS's server name, which Node refuses from version 25. The certificate is still held to the address.
  const options = isSecure && isIP(host) !== 0 ? { ...CHANNEL, 'grpc.ssl_target_name_override': 'unnamed.invalid' } : CHANNEL
  const credentials = isSecure ? grpc.credentials.createSsl(null, null, null, { checkServerIdentity: (_, cert) => checkServerIdentity(host, cert) }) : grpc.credentials.createInsecure()

  return async ({ clock, check }) => {
    const client = new grpc.Client(address, credentials, options)
    const channel = client.getChannel()
    const link = { grpc, client, clock, headers: settings.headers ?? {}, ready: async () => ready(grpc, channel, clock.now() + DIAL_TIMEOUT, isSecure) }
    const operations = methods.map(method => grpcOperation(method, link))
    let isWatched = false
    return {
      isPolled: false,
      async list () {
        await link.ready()
        if (isWatched) { return operations }
        isWatched = true
        channel.watchConnectivityState(grpc.connectivityState.READY, Infinity, () => {
          isWatched = false
          check()
        })
        return operations
      },
      close: async () => { client.close() }
    }
  }
}
