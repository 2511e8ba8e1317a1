import { lpStream } from '@libp2p/utils'
import { z } from 'zod'
import { within } from '../clock.ts'
import { failureFromWire, failureToWire, toFailure, toReachError } from '../failure.ts'
import { DIAL_TIMEOUT, KiB } from '../limits.ts'
import { ReachError, toError } from '../reach-error.ts'
import { decode, pack } from '../value/codec.ts'
import type { Clock } from '../clock.ts'
import type { Connection, Stream } from '@libp2p/interface'

const MAX_MESSAGE = 32 * KiB

const answer = z.object({ error: z.unknown().optional(), reply: z.unknown().optional() })

export async function openStream (connection: Connection, protocol: string, signal: AbortSignal): Promise<Stream> {
  try {
    return await connection.newStream(protocol, { signal, runOnLimitedConnection: true })
  } catch (cause) {
    if (toError(cause).name !== 'UnsupportedProtocolError') { throw cause }
    throw new ReachError('VERSION_MISMATCH', `${connection.remotePeer} does not speak ${protocol}. Run compatible releases of agent-reach at both ends.`, { cause })
  }
}

/** One request and one reply on a stream of their own, for what must happen before the channel may be used. */
export class Exchange<Request extends z.ZodType, Reply extends z.ZodType> {
  constructor (readonly protocol: string, private readonly request: Request, private readonly reply: Reply) {}

  async ask (connection: Connection, request: z.input<Request>, signal: AbortSignal): Promise<z.output<Reply>> {
    const stream = await openStream(connection, this.protocol, signal)
    const { error, reply } = await converse(stream, signal, async framed => {
      await framed.write(pack(request), { signal })
      return answer.parse(decode((await framed.read({ signal })).subarray()))
    })
    if (error !== undefined) { throw toReachError(failureFromWire(error, 'DENIED')) }
    return this.reply.parse(reply)
  }

  /** What `respond` throws goes to the asker. */
  async answer (stream: Stream, clock: Clock, respond: (request: z.output<Request>) => z.input<Reply> | Promise<z.input<Reply>>): Promise<void> {
    await within(clock, DIAL_TIMEOUT, undefined, async signal => converse(stream, signal, async framed => {
      const request = this.request.parse(decode((await framed.read({ signal })).subarray()))
      let reply
      try {
        reply = { reply: await respond(request) }
      } catch (err) {
        reply = { error: failureToWire(toFailure(err, 'UNAVAILABLE')) }
      }
      await framed.write(pack(reply), { signal })
    }))
  }
}

async function converse<T> (stream: Stream, signal: AbortSignal, talk: (framed: ReturnType<typeof lpStream>) => Promise<T>): Promise<T> {
  try {
    const result = await talk(lpStream(stream, { maxDataLength: MAX_MESSAGE, maxBufferSize: 2 * MAX_MESSAGE }))
    await stream.close({ signal })
    return result
  } catch (err) {
    stream.abort(toError(err))
    throw err
  }
}
