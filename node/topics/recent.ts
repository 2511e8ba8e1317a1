import { MAX_INLINE_BYTES } from '../../protocols/broadcast/batch.ts'
import { ANY_ROOT, matchesTopic, rootOf } from '../../protocols/broadcast/topic.ts'
import { Fifo } from '../../protocols/fifo.ts'
import { MINUTE, MiB } from '../../protocols/limits.ts'
import { MESSAGE_OVERHEAD } from './message.ts'
import type { Message } from './message.ts'

export const RECENT_MESSAGES = 1024
/** Less than `ABSENCE`, so that a subscriber that was given up on is not sent again what it had. */
const RECENT_TIME = 2 * MINUTE
export const RECENT_BYTES = 4 * MiB
const MAX_FORGOTTEN = 1024

const sizeOf = ({ weight }: Message): number => weight > MAX_INLINE_BYTES + MESSAGE_OVERHEAD ? 0 : weight

/** The last messages, of every topic, for a subscriber that the publisher could not know of when it sent them. */
export class Recent {
  private readonly messages = new Fifo<Message>()
  private bytes = 0
  /** For each topic, when its last forgotten message was published. Past the bound, topics are merged into `ANY_ROOT`. */
  private readonly forgotten = new Map<string, { at: number }>()
  private last = { topic: '', mark: { at: 0 } }

  add (message: Message): void {
    this.messages.push(message)
    this.bytes += sizeOf(message)
    while (this.messages.length > RECENT_MESSAGES || this.bytes > RECENT_BYTES) { this.forgetOldest() }
  }

  matching (pattern: string, now: number): Message[] {
    while ((this.messages.first?.at ?? now) < now - RECENT_TIME) { this.forgetOldest() }
    const root = rootOf(pattern)
    return this.messages.toArray().filter(({ heading: { topic } }) => (root === ANY_ROOT || topic.startsWith(root)) && matchesTopic(pattern, topic))
  }

  /** Whether a message for the pattern, published after `since`, may have been forgotten. */
  hasForgotten (pattern: string, since: number): boolean {
    return [...this.forgotten].some(([topic, { at }]) => at > since && (topic === ANY_ROOT || matchesTopic(pattern, topic)))
  }

  private forgetOldest (): void {
    const message = this.messages.shift() as Message
    const { heading: { topic }, at } = message
    this.bytes -= sizeOf(message)
    if (topic !== this.last.topic) {
      this.last = { topic, mark: { at } }
      this.forgotten.set(this.forgotten.size < MAX_FORGOTTEN || this.forgotten.has(topic) ? topic : ANY_ROOT, this.last.mark)
    }
    this.last.mark.at = at
  }
}
