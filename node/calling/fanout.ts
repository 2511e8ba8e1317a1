import { Fifo } from '../../protocols/fifo.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { sharedController } from '../../protocols/shared-controller.ts'
import type { FanoutOutcome, ProviderRef } from '../interface.ts'

export interface Fan {
  capability: string
  providers(): Promise<ProviderRef[]>
  /** Rejects with a `ReachError`, and never throws. */
  call(provider: ProviderRef, signal: AbortSignal): Promise<unknown>
  concurrency: number
  /** How many successes are enough. */
  first: number
  signals: Array<AbortSignal | undefined>
}

/** An outcome that is not yet read keeps its place among the `concurrency`, so a slow reader holds a bounded number. */
export async function * fanOut ({ capability, providers, call, concurrency, first, signals }: Fan): AsyncGenerator<FanoutOutcome> {
  const branches = sharedController()
  const arrived = new Fifo<FanoutOutcome>()
  let wake = (): void => {}
  const onAbort = (): void => {
    branches.abort(signals.find(signal => signal?.aborted)?.reason)
    wake()
  }
  const until = async (holds: () => boolean): Promise<void> => {
    if (!holds() && !branches.signal.aborted) { await new Promise<void>(resolve => { wake = resolve }) }
    if (!branches.signal.aborted) { return }
    const cause: unknown = branches.signal.reason
    throw new ReachError(cause instanceof ReachError && cause.code === 'TIMEOUT' ? 'TIMEOUT' : 'CANCELLED', `the fan-out of "${capability}" was cancelled.`, { cause })
  }
  const start = (provider: ProviderRef): void => {
    void call(provider, branches.signal)
      .then(value => { arrived.push({ provider, ok: true, value }) }, (error: ReachError) => { arrived.push({ provider, ok: false, error }) })
      .then(() => { if (arrived.length > 0) { wake() } })
  }

  for (const signal of signals) { signal?.addEventListener('abort', onAbort) }
  try {
    if (signals.some(signal => signal?.aborted)) { onAbort() }
    const finding = providers()
    void finding.catch(() => {}).then(() => { wake() })
    await until(() => false)
    const all = await finding
    all.slice(0, concurrency).forEach(start)
    for (let read = 0, successes = 0; read < all.length && successes < first; read++) {
      await until(() => arrived.length > 0)
      const outcome = arrived.shift() as FanoutOutcome
      if (outcome.ok && ++successes === first) { branches.abort() } else if (read + concurrency < all.length) { start(all[read + concurrency]) }
      yield outcome
    }
  } finally {
    for (const signal of signals) { signal?.removeEventListener('abort', onAbort) }
    branches.abort()
  }
}
