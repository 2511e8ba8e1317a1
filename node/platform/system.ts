import { randomBytes } from 'node:crypto'
import { performance } from 'node:perf_hooks'
import { LONGEST_TIMER } from '../../protocols/limits.ts'
import { diskStorage } from './disk-storage.ts'
import { stateHome } from './state-home.ts'
import { tcpNetwork } from './tcp-network.ts'
import type { Platform } from './platform.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'

function after (ms: number, callback: () => void): Timer {
  let timer: NodeJS.Timeout
  const arm = (left: number): void => {
    timer = left > LONGEST_TIMER ? setTimeout(arm, LONGEST_TIMER, left - LONGEST_TIMER) : setTimeout(callback, left)
  }
  arm(Math.max(0, Math.ceil(ms)))
  return { cancel: () => { clearTimeout(timer) } }
}

const clock: Clock = { now: () => Date.now(), monotonic: () => performance.now(), after }

/** The real machine. */
export function systemPlatform (env: Platform['env'] = process.env): Platform {
  return {
    clock,
    random: { bytes: randomBytes, fraction: () => Math.random() },
    network: tcpNetwork,
    storage: diskStorage(stateHome(env)),
    env
  }
}
