import { MAX_FAILING, MAX_REASON, MISSED_PROBES, PROBE } from '../../protocols/alerts.ts'
import { waitUpTo } from '../../protocols/clock.ts'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { maskText } from '../../protocols/masking.ts'
import { messageOf } from '../../protocols/reach-error.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'
import type { Publisher } from '../discovery/publisher.ts'
import type { Member } from '../member/member.ts'
import type { Provision } from '../providing/execution.ts'
import type { z } from 'zod'

const CHECK_TIME = 3 * SECOND
/** Longer than a hub takes to probe again, so that this timer runs only when no hub does. */
const UNPROBED = 30 * SECOND
/** After this, a stuck capability that has room gets calls again, since nothing else can show that it works. */
const BENCH_TIME = 5 * MINUTE

type Check = NonNullable<Provision['health']>
type Findings = z.input<typeof PROBE.reply>

export interface CheckupParts {
  clock: Clock
  member: Member
  publisher: Publisher
  provisions: ReadonlyMap<string, Provision>
}

/** Answers a hub's probes, and marks on the card each capability that keeps failing them. */
export class Checkup {
  private readonly failures = new WeakMap<Provision, number>()
  /** A check that hangs is not started again, and one that several capabilities share runs once. */
  private readonly running = new Map<Check, Promise<string | undefined>>()
  private timer?: Timer

  constructor (private readonly parts: CheckupParts) {}

  start (): void {
    const { services, stopped } = this.parts.member
    services.provideToHubs(PROBE, async () => this.examine())
    stopped.addEventListener('abort', () => { this.timer?.cancel() })
  }

  private async examine (): Promise<Findings> {
    const { clock, member, provisions } = this.parts
    const found = await Promise.all([...provisions].map(async ([capability, provision]) => ({ capability, reason: await this.judge(capability, provision) })))
    const failing = found.flatMap(({ capability, reason }) => reason === undefined ? [] : [{ capability, reason: maskText(reason).slice(0, MAX_REASON) }])
    this.timer?.cancel()
    if (failing.length > 0 && !member.stopped.aborted) { this.timer = clock.after(UNPROBED, () => { void this.examine() }) }
    return { failing: failing.slice(0, MAX_FAILING) }
  }

  private async judge (capability: string, provision: Provision): Promise<string | undefined> {
    const { clock, publisher, provisions } = this.parts
    const { health, turnstile } = provision
    const unhealthy = health === undefined ? undefined : await this.check(health)
    const reason = unhealthy ?? (turnstile.isStuck ? 'its handlers hang: none has returned since their calls were given up' : undefined)
    const failures = reason === undefined ? 0 : (this.failures.get(provision) ?? 0) + 1
    const deservesTry = unhealthy === undefined && !turnstile.isFull && clock.monotonic() - turnstile.gaveUpAt > BENCH_TIME
    this.failures.set(provision, failures)
    if (provisions.get(capability) === provision) { publisher.markUnwell(capability, failures >= MISSED_PROBES && !deservesTry) }
    return reason
  }

  /** Resolves to why it failed, if it did. */
  private async check (health: Check): Promise<string | undefined> {
    const outcome = this.running.get(health) ?? Promise.resolve().then(async () => health())
      .then(result => result === false ? 'its health check returned false' : undefined, err => `its health check failed: ${messageOf(err)}`)
      .finally(() => this.running.delete(health))
    this.running.set(health, outcome)
    let reason: string | undefined = `its health check took over ${CHECK_TIME / SECOND} s`
    await waitUpTo(this.parts.clock, CHECK_TIME, outcome.then(found => { reason = found }))
    return reason
  }
}
