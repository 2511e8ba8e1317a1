import { MAX_TROUBLES, MISSED, REPEAT, TROUBLES } from '../../protocols/alerts.ts'
import { SECOND } from '../../protocols/limits.ts'
import { BoundedMap } from '../bounded-map.ts'
import type { Troubles } from '../../protocols/alerts.ts'
import type { Clock, Timer } from '../../protocols/clock.ts'
import type { Interest } from '../../protocols/directory.ts'
import type { Events } from '../../protocols/events.ts'
import type { Member } from '../member/member.ts'
import type { Reachability } from '../paths/reachability.ts'
import type { Router } from '../routing/router.ts'
import type { TaskControl } from '../tasks/interface.ts'

/** A burst of events makes one report. */
const SOON = SECOND / 2
/** No event tells of a trouble's end, such as a dead letter that has lapsed, or a broken provider that has left. */
const WHILE_TROUBLED = 5 * SECOND
const NONE = JSON.stringify({ deadLetters: [], breakers: [], addresses: [] } satisfies Troubles)

export interface ComplaintsParts {
  clock: Clock
  events: Events
  member: Member
  router: Router
  tasks: TaskControl
  reachability: Reachability
  hub(): string | undefined
}

/** Tells the hub of the troubles that only this agent can see. With none, it sends nothing and holds no timer. */
export class Complaints {
  private readonly missedAt = new BoundedMap<string, number>(MAX_TROUBLES)
  private told = { text: NONE, at: -Infinity }
  private next?: { timer: Timer, at: number }

  constructor (private readonly parts: ComplaintsParts) {}

  start (): void {
    const { events, member } = this.parts
    const soon = (): void => { this.reviewIn(SOON) }
    events.on('task:alert', soon)
    events.on('breaker', soon)
    // A wrong address is one of these.
    events.on('warning', ({ code }) => { if (code === 'UNREACHABLE') { soon() } })
    events.on('hub', () => {
      this.told.at = -Infinity
      if (this.told.text !== NONE) { soon() }
    })
    events.on('miss', missed => { this.miss(missed) })
    member.stopped.addEventListener('abort', () => { this.next?.timer.cancel() })
    soon()
  }

  /** At once, since a command that finds no provider is about to exit. */
  private miss ({ tenant, capability }: Interest): void {
    const { clock, member } = this.parts
    const [hub, key] = [this.parts.hub(), `${tenant}/${capability}`]
    if (hub === undefined || clock.monotonic() - (this.missedAt.get(key) ?? -Infinity) < REPEAT) { return }
    this.missedAt.set(key, clock.monotonic())
    member.services.request(hub, MISSED, { tenant, capability }).catch(() => {})
  }

  private reviewIn (ms: number): void {
    const { clock, member } = this.parts
    const at = clock.monotonic() + ms
    if (member.stopped.aborted || at >= (this.next?.at ?? Infinity)) { return }
    this.next?.timer.cancel()
    const timer = clock.after(ms, () => {
      this.next = undefined
      this.review().catch(() => { this.reviewIn(WHILE_TROUBLED) })
    })
    this.next = { timer, at }
  }

  private async review (): Promise<void> {
    const { clock, member } = this.parts
    const troubles = await this.gather()
    const [text, hub, now] = [JSON.stringify(troubles), this.parts.hub(), clock.monotonic()]
    if (hub !== undefined && (text !== this.told.text || (text !== NONE && now - this.told.at >= REPEAT))) {
      await member.services.request(hub, TROUBLES, troubles)
      this.told = { text, at: now }
    }
    if (text !== NONE) { this.reviewIn(WHILE_TROUBLED) }
  }

  private async gather (): Promise<Troubles> {
    const { router, tasks, reachability } = this.parts
    const dead = await tasks.list({ state: 'dead', limit: MAX_TROUBLES })
    return {
      deadLetters: dead.map(({ id, capability, error }) => ({ task: id, capability, error: error?.code ?? 'HANDLER_FAILED' })),
      breakers: router.inspect().flatMap(({ capability, providers }) => (
        providers.filter(({ breaker, presence }) => breaker !== 'closed' && presence === 'online').map(({ id }) => ({ capability, provider: id }))
      )).slice(0, MAX_TROUBLES),
      addresses: await reachability.wrongAddresses()
    }
  }
}
