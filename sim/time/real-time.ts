import timers from 'node:timers'

/** The real thing, kept from before any run replaced it. */
export const { setImmediate: realImmediate, setTimeout: realTimeout, clearTimeout: clearRealTimeout } = timers

export function realNow (): number {
  return process.uptime() * 1000
}
