import { waitUpTo } from '../../../protocols/clock.ts'
import { SECOND } from '../../../protocols/limits.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import type { Clock } from '../../../protocols/clock.ts'
import type { Visit } from '../core/visit.ts'

/** Clients and proxies drop a stream that stays silent, and a task may wait for days. */
const KEEP_ALIVE = 15 * SECOND

/** The streams that follow tasks. None holds up a gateway that stops, since its client can subscribe again. */
export class Streams {
  private readonly open = new Set<AbortController>()

  constructor (private readonly clock: Clock) {}

  /** `wait` ends `frames`, which must then say why. */
  async * keepAlive (frames: AsyncGenerator<string>, wait: AbortController, visit: Visit): AsyncGenerator<string> {
    const lapse = visit.onLapse(error => { wait.abort(error) })
    this.open.add(wait)
    try {
      for (;;) {
        let isSettled = false
        const next = frames.next().finally(() => { isSettled = true })
        const isSilent = async (): Promise<boolean> => waitUpTo(this.clock, KEEP_ALIVE, next).then(() => !isSettled)
        while (await isSilent()) { yield ':\n\n' }
        const step = await next
        if (step.done === true) { return }
        yield step.value
      }
    } finally {
      lapse?.cancel()
      this.open.delete(wait)
    }
  }

  end (): void {
    for (const wait of this.open) { wait.abort(new ReachError('STOPPED', 'the gateway has stopped. The task goes on: subscribe to it again.')) }
  }
}
