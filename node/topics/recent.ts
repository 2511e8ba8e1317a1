import { ANY_ROOT, matchesTopic, rootOf } from '../../protocols/broadcast/topic.ts'
import { Fifo } from '../../protocols/fifo.ts'
import { MINUTE, MiB } from '../../protocols/limits.ts'
import type { Message } from './message.ts'

export const RECENT_MESSAGES = 1024
/** Less than `ABSENCE`, so that a subscriber that was given up on is not sent again what it had. */
const RECENT_TIME = 2 * MINUTE
export const RECENT_BYTES = 4 * MiB
const MAX_FORGOTTEN = 1024

const sizeOf = ({ value }: Message): number => value instanceof Buffer ? value.length : 0

/** The last messages, of every topic, for a subscriber that the publisher could not know of when it sent them. */
export class Recent {
  private readonly messages = new Fifo<Message>()
  private bytes = 0
  /** For each topic, when its last forgotten message was published. Past the bound, topics are merged into `ANY_ROOT`. */
  private readonly forgotten = new Map<string, { at: number }>()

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
    const known = this.forgotten.get(topic)
    this.bytes -= sizeOf(message)
    if (known === undefined) { this.forgotten.set(this.forgotten.size < MAX_FORGOTTEN ? topic : ANY_ROOT, { at }) } else { known.at = at }
  }
}
