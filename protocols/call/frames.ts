import { MiB } from '../limits.ts'

/** The kinds of frame. `docs/protocol.md` gives their fields. Both ends skip kinds and trailing fields that they do not know. */
export const Frame = {
  // From the caller
  OPEN: 0,
  RESUME: 1,
  CALL: 2,
  CANCEL: 3,
  ACK: 4,
  CREDIT: 5,
  PING: 6,
  CLOSE: 7,
  // From the callee
  OPENED: 16,
  RESULT: 17,
  ITEM: 18,
  END: 19,
  ERROR: 20,
  REFUSED: 21,
  PROGRESS: 22,
  PONG: 23,
  LEAVING: 24,
  HANDOFF: 25
} as const

/** A flag of CALL: answer as soon as the call is accepted, and run it unattended. */
export const NOTIFY = 1

/** The one call that an idle member makes. */
export const HEARTBEAT_SERVICE = '$directory.renew'

/** A later deadline travels as none, and the caller alone enforces it. */
export const MAX_TTL = 2 ** 32 - 1

/** A generator runs at most this far ahead of its reader. The reader gives credit at half of either. */
export const ITEM_WINDOW = 512
export const ITEM_WINDOW_BYTES = 4 * MiB

export function count (field: unknown): number {
  if (typeof field !== 'number' || !Number.isSafeInteger(field) || field < 0) { throw new Error('a field is not a whole number') }
  return field
}

export function text (field: unknown, maxLength: number): string {
  if (typeof field !== 'string' || field.length > maxLength) { throw new Error('a field is not a short string') }
  return field
}

export function list (field: unknown): unknown[] {
  if (!Array.isArray(field)) { throw new Error('a field is not an array') }
  return field
}

/** Capabilities cannot start with `$`, so the network's own services do. */
export function isService (capability: string): boolean {
  return capability.startsWith('$')
}
