import { once } from 'node:events'
import { AbstractMultiaddrConnection } from '@libp2p/utils'
import type { Socket } from '../platform/network.ts'
import type { AbortOptions } from '@libp2p/interface'
import type { AbstractMultiaddrConnectionInit, SendResult } from '@libp2p/utils'
import type { Uint8ArrayList } from 'uint8arraylist'

/** A socket as libp2p wants it. Unlike `@libp2p/tcp`, it makes one write of each flush. */
export class SocketConnection extends AbstractMultiaddrConnection {
  private received = 0
  private allowed = Infinity
  private onExcess?: () => void

  constructor (private readonly socket: Socket, init: AbstractMultiaddrConnectionInit) {
    super(init)
    socket.attach({
      data: bytes => { if ((this.received += bytes.length) <= this.allowed) { this.onData(bytes) } else { this.refuse() } },
      drain: () => { this.safeDispatchEvent('drain') },
      close: error => { this.onTransportClosed(error) }
    })
  }

  get isSilent (): boolean {
    return this.received === 0
  }

  /** Ends the connection once the other end has sent more than this in all. */
  limit (bytes: number, onExcess?: () => void): void {
    this.allowed = bytes
    this.onExcess = onExcess
  }

  sendData (data: Uint8ArrayList): SendResult {
    return { sentBytes: data.byteLength, canSendMore: this.socket.write([...data]) }
  }

  async sendClose (options?: AbortOptions): Promise<void> {
    if (this.status !== 'closing') { return }
    this.socket.end()
    await once(this, 'close', { signal: options?.signal })
  }

  sendReset (): void { this.socket.destroy() }
  sendPause (): void { this.socket.pause() }
  sendResume (): void { this.socket.resume() }

  private refuse (): void {
    this.onExcess?.()
    this.abort(new Error('a stranger sent too much'))
  }
}
