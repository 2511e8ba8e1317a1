import { AbstractStream } from '@libp2p/utils'
import { RELAY_WINDOW } from '../../node/stack/stack.ts'
import { KiB } from '../../protocols/limits.ts'
import type { Allowance } from './allowance.ts'
import type { AbortOptions, Stream, StreamMessageEvent } from '@libp2p/interface'
import type { SendResult } from '@libp2p/utils'
import type { Uint8ArrayList } from 'uint8arraylist'

/** How much of a circuit's data may wait at the relay before its sender is held up. */
const HIGH_WATER = 256 * KiB

/**
 * One half of a circuit, as the relay's library sees it. The library queues without bound what it reads from one half for
 * the other, and does not say which halves belong together. It does write the very chunk that it read, so `sources`
 * leads from a written chunk back to the half that may read again.
 */
export class MeteredStream extends AbstractStream {
  private queued = 0
  private owesDrain = false
  private isThrottled = false

  constructor (private readonly inner: Stream, private readonly allowance: Allowance, private readonly sources: WeakMap<object, MeteredStream>) {
    super({ id: inner.id, protocol: inner.protocol, direction: inner.direction, log: inner.log })
    // A paused stream still receives the rest of its window.
    inner.maxReadBufferLength = this.maxReadBufferLength = 2 * RELAY_WINDOW
    inner.addEventListener('message', ({ data }) => { this.onData(data) })
    // A reset ends the stream too, and must end both halves rather than close one direction.
    inner.addEventListener('end', () => { if (inner.status === 'open') { this.onRemoteCloseWrite() } })
    inner.addEventListener('close', ({ error }) => { this.abort(error ?? new Error('the circuit closed')) })
    // yamux says "drain" on every window update, however much it still holds.
    inner.addEventListener('idle', () => {
      if (!this.owesDrain) { return }
      this.owesDrain = false
      this.safeDispatchEvent('drain')
    })
  }

  override dispatchEvent (event: Event): boolean {
    if (event.type === 'message') { this.read((event as StreamMessageEvent).data) }
    return super.dispatchEvent(event)
  }

  override send (data: Uint8Array | Uint8ArrayList): boolean {
    const { byteLength } = data
    this.inner.send(data)
    this.owesDrain = this.inner.writeBufferLength > 0
    this.sources.get(data)?.forwarded(byteLength)
    return !this.owesDrain
  }

  sendData (data: Uint8ArrayList): SendResult {
    return { sentBytes: data.byteLength, canSendMore: this.send(data) }
  }

  sendReset (err: Error): void { this.inner.abort(err) }
  sendPause (): void { this.regulate() }
  sendResume (): void { this.regulate() }
  async sendCloseWrite (options?: AbortOptions): Promise<void> { await this.inner.close(options) }
  async sendCloseRead (options?: AbortOptions): Promise<void> { await this.inner.closeRead(options) }

  private read (data: Uint8Array | Uint8ArrayList): void {
    this.sources.set(data, this)
    this.queued += data.byteLength
    this.isThrottled = !this.allowance.spend(data.byteLength, this.unthrottle)
    this.regulate()
  }

  private forwarded (bytes: number): void {
    this.queued -= bytes
    this.regulate()
  }

  private readonly unthrottle = (): void => {
    this.isThrottled = false
    this.regulate()
  }

  private regulate (): void {
    const { inner } = this
    const holds = this.isThrottled || this.queued > HIGH_WATER || this.readStatus === 'paused'
    if (inner.status !== 'open') { return }
    if (holds && inner.readStatus === 'readable') { inner.pause() }
    if (!holds && inner.readStatus === 'paused') { inner.resume() }
  }
}
