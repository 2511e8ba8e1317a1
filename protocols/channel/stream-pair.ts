import { AbstractMessageStream } from '@libp2p/utils'
import type { Logger, MessageStream } from '@libp2p/interface'
import type { SendResult } from '@libp2p/utils'
import type { Uint8ArrayList } from 'uint8arraylist'

class InProcessStream extends AbstractMessageStream {
  other!: InProcessStream

  sendData (data: Uint8ArrayList): SendResult {
    // A turn of the event loop, as a socket would take: an agent that calls itself in a loop must not starve its timers.
    setImmediate(() => { this.other.onData(data) })
    return { sentBytes: data.byteLength, canSendMore: true }
  }

  sendReset (): void {
    setImmediate(() => { this.other.onRemoteReset() })
  }

  async close (): Promise<void> {
    this.onTransportClosed()
    setImmediate(() => { this.other.onTransportClosed() })
  }

  sendPause (): void {}
  sendResume (): void {}
}

/** Two ends of a stream within one process. libp2p cannot dial itself, and an agent may call what it provides. */
export function streamPair (log: Logger): [MessageStream, MessageStream] {
  const [near, far] = [new InProcessStream({ log }), new InProcessStream({ log, direction: 'inbound' })]
  near.other = far
  far.other = near
  return [near, far]
}
