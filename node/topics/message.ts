import type { Body, Heading } from '../../protocols/broadcast/batch.ts'

/** What a message costs a subscriber beyond its bytes. It keeps a window of tiny ones within a listener's buffer. */
export const MESSAGE_OVERHEAD = 128

/** A message at its publisher. */
export interface Message {
  heading: Heading
  /** Encoded, or kept apart if it is large. */
  value: Buffer | Body
  /** The size of the encoded value, with the overhead. */
  weight: number
  /** When it was published, on the monotonic clock. */
  at: number
}
