import { within } from '../../protocols/clock.ts'
import { sharedController } from '../../protocols/shared-controller.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'
import type { Connection } from '@libp2p/interface'

/** How long each way has to itself before the next is tried beside it. */
const HEAD_START = 150

export interface Runner {
  timeout: number
  dial(signal: AbortSignal): Promise<Connection>
}

/**
 * Dials side by side, where libp2p would give each address in turn its whole timeout.
 * Resolves to the first connection and its runner, or to every runner's error.
 */
export async function dialRace<R extends Runner> (runners: R[], clock: Clock, stopped: AbortSignal): Promise<{ connection: Connection, winner: R } | { errors: unknown[] }> {
  const over = sharedController()
  const onStop = (): void => { over.abort(stopped.reason) }
  stopped.throwIfAborted()
  stopped.addEventListener('abort', onStop)
  let timer: Timer | undefined
  try {
    return await new Promise(resolve => {
      const errors: unknown[] = []
      let [started, failed, won] = [0, 0, false]
      const next = (): void => {
        timer?.cancel()
        if (failed === runners.length) { resolve({ errors }) }
        if (started === runners.length || won) { return }
        const index = started++
        const runner = runners[index]
        timer = clock.after(HEAD_START, next)
        within(clock, runner.timeout, over.signal, runner.dial).then(connection => {
          if (won) { connection.abort(new Error('another address answered first')) }
          won = true
          resolve({ connection, winner: runner })
        }, err => {
          errors[index] = err
          failed++
          next()
        })
      }
      next()
    })
  } finally {
    timer?.cancel()
    stopped.removeEventListener('abort', onStop)
    over.abort()
  }
}
