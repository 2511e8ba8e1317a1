import { multiaddr } from '@multiformats/multiaddr'
import { within } from '../../protocols/clock.ts'
import { DIAL_TIMEOUT } from '../../protocols/limits.ts'
import { ReachError, codeOf, messageOf } from '../../protocols/reach-error.ts'
import { sharedController } from '../../protocols/shared-controller.ts'
import { describeAddress } from '../stack/addresses.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'
import type { Connection } from '@libp2p/interface'
import type { TransportManager } from '@libp2p/interface-internal'
import type { Multiaddr } from '@multiformats/multiaddr'

/** How long each address has to itself before the next is tried beside it. */
const HEAD_START = 150

export interface Destination {
  id: string
  /** How messages name it, such as `hub` or `"weather"`. */
  label: string
  addresses: Multiaddr[]
  /** What to check when it cannot be reached. */
  advice: string
}

/** Nothing listens there, or another peer does. */
function isRefusal (err: unknown): boolean {
  return codeOf(err) === 'ECONNREFUSED' || /does not match expected remote identity|Expected remote peer/.test(messageOf(err))
}

function explain (err: unknown): string {
  if (codeOf(err) === 'ECONNREFUSED') { return 'refused the connection' }
  return isRefusal(err) ? 'is now another peer' : `failed (${messageOf(err)})`
}

function unreachable ({ label, addresses, advice }: Destination, errors: unknown[]): ReachError {
  const outcomes = addresses.map((address, index) => `${describeAddress(address)} ${explain(errors[index])}`)
  const refused = addresses.length > 0 && errors.every(isRefusal)
  const what = addresses.length === 0 ? 'has no address that can be dialled from here' : `at ${outcomes.join(', and at ')}`
  return new ReachError('UNREACHABLE', `${label} ${what}. ${advice}`, { details: { refused }, cause: errors[0] })
}

/** Dials a peer's addresses side by side, where libp2p would give each in turn its whole timeout. */
export async function dialRace (transports: TransportManager, clock: Clock, to: Destination, stopped: AbortSignal): Promise<Connection> {
  const over = sharedController()
  const onStop = (): void => { over.abort(stopped.reason) }
  stopped.throwIfAborted()
  stopped.addEventListener('abort', onStop)
  let timer: Timer | undefined
  try {
    return await new Promise<Connection>((resolve, reject) => {
      const errors: unknown[] = []
      let [started, failed, won] = [0, 0, false]
      const next = (): void => {
        timer?.cancel()
        if (failed === to.addresses.length) { reject(unreachable(to, errors)) }
        if (started === to.addresses.length || won) { return }
        const index = started++
        timer = clock.after(HEAD_START, next)
        within(clock, DIAL_TIMEOUT, over.signal, async signal => transports.dial(to.addresses[index].encapsulate(multiaddr(`/p2p/${to.id}`)), { signal })).then(connection => {
          if (won) { connection.abort(new Error('another address answered first')) }
          won = true
          resolve(connection)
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
