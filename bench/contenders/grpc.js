import { once } from 'node:events'
import { Readable } from 'node:stream'
import { promisify } from 'node:util'
import grpc from '@grpc/grpc-js'
import { pack, unpack } from 'msgpackr'
import { HOST } from '../harness/loopback.js'
import { pieces, token } from '../harness/payloads.js'

export const kind = 'peer'
export const streams = true

// The payloads have no fixed schema. MessagePack stands in for Protocol Buffers: it too is binary, and escapes no text.
const codec = { requestSerialize: pack, requestDeserialize: unpack, responseSerialize: pack, responseDeserialize: unpack }
const SERVICE = {
  echo: { path: '/bench.Bench/Echo', requestStream: false, responseStream: false, ...codec },
  tokens: { path: '/bench.Bench/Tokens', requestStream: false, responseStream: true, ...codec },
  pieces: { path: '/bench.Bench/Pieces', requestStream: false, responseStream: true, ...codec }
}

// Channelz and retries cost time on each call, and HTTP/2's 64 KiB window stalls large messages.
const OPTIONS = { 'grpc.enable_channelz': 0, 'grpc.enable_retries': 0, 'grpc.enable_http_proxy': 0, 'grpc-node.flow_control_window': 8 << 20, 'grpc.max_receive_message_length': -1 }

export function serve () {
  const server = new grpc.Server(OPTIONS)
  server.addService(SERVICE, {
    echo (call, reply) { reply(null, call.request) },
    pieces (call) { Readable.from(pieces(call.request)).pipe(call) },
    async tokens (call) {
      for (let index = 0; index < call.request.count; index++) {
        if (!call.write(token(index))) { await once(call, 'drain') }
      }
      call.end()
    }
  })
  return promisify(server.bindAsync).call(server, `${HOST}:0`, grpc.ServerCredentials.createInsecure())
}

export function connect (port) {
  const Client = grpc.makeGenericClientConstructor(SERVICE, 'Bench')
  const client = new Client(`${HOST}:${port}`, grpc.credentials.createInsecure(), OPTIONS)
  return {
    call: promisify(client.echo).bind(client),
    pieces: input => client.pieces(input).toArray(),
    stream: (count, onToken) => once(client.tokens({ count }).on('data', onToken), 'end')
  }
}
