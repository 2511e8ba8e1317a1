export const KiB = 1024
export const MiB = 1024 * KiB
export const SECOND = 1000
export const MINUTE = 60 * SECOND
export const HOUR = 60 * MINUTE
export const DAY = 24 * HOUR
/** Node fires a longer timer at once. */
export const LONGEST_TIMER = 2 ** 31 - 1

export const DIAL_TIMEOUT = 3 * SECOND
export const CALL_TIMEOUT = 5 * MINUTE
export const LEASE = 60 * SECOND
export const HEARTBEAT = 20 * SECOND
export const INVITE_LIFE = 7 * DAY
export const CREDENTIAL_LIFE = 7 * DAY

/** For a count that starts from the clock. The limit moves with the clock, so no peer can leave such a count without a successor. */
export function isFarAhead (count: number, now: number): boolean {
  return !(count <= now + 36_500 * DAY)
}

export const MAX_VALUE_BYTES = 64 * MiB
export const MAX_VALUE_DEPTH = 100
/** An empty object takes one byte on the wire and about 60 in memory, so bytes alone do not bound a value. */
export const MAX_VALUE_OBJECTS = 8_000_000
export const MAX_METADATA_BYTES = 16 * KiB
/** All that travels beside a call's input: metadata, its session, and a handoff's chain and snapshot. */
export const MAX_CONTEXT_BYTES = 384 * KiB
export const MAX_CAPABILITIES = 1000
export const MAX_CARD_BYTES = 4 * MiB
