import { backOff, sleep, waitUpTo, within } from '../../../protocols/clock.ts'
import { MINUTE, SECOND } from '../../../protocols/limits.ts'
import { jittered } from '../../../protocols/random.ts'
import { ReachError, codeOf, messageOf } from '../../../protocols/reach-error.ts'
import { Secrets } from './secrets.ts'
import { Shelf } from './shelf.ts'
import type { ExposeEvent, ExposeOptions, Exposed } from './interface.ts'
import type { Connect, Connection } from './upstream.ts'
import type { Agent } from '../../interface.ts'
import type { Platform } from '../../platform/platform.ts'

/** `npx` may have to download the server first. */
const START_TIMEOUT = 2 * MINUTE
const LIST_TIMEOUT = 30 * SECOND
const POLL = 5 * SECOND
const FIRST_WAIT = 250
const LONGEST_WAIT = 10 * SECOND
/** A server that announces changes without end is asked no more often than this. */
const BETWEEN_LISTS = 50

/** A connection, and the calls that still run on it. */
interface Life {
  connection: Connection
  running: Set<Promise<void>>
}

/** Keeps one upstream on the network: connects, follows its list, withdraws while it is down, and connects again. */
export class Exposure implements Exposed {
  private readonly shelf: Shelf
  private readonly secrets: Secrets
  private readonly stopping = new AbortController()
  private readonly impatience = Promise.withResolvers<void>()
  private readonly closing = new Set<Promise<void>>()
  private readonly unlisten: () => void
  private woken = Promise.withResolvers<void>()
  private life?: Life
  private problems: string[] = []
  private shown = ''
  private ended: Promise<void> = Promise.resolve()

  constructor (agent: Agent, private readonly settings: ExposeOptions, private readonly connect: Connect, private readonly platform: Pick<Platform, 'clock' | 'random'>) {
    this.secrets = new Secrets(settings)
    this.shelf = new Shelf({ agent, settings, secrets: this.secrets, begin: () => this.begin(), lost: () => { this.woken.resolve() } })
    this.unlisten = agent.on('stop', () => { void this.stop({ grace: 0 }) })
  }

  get capabilities (): string[] {
    return this.shelf.names
  }

  /** Rejects, and leaves nothing behind, unless the upstream is there and its names are free. */
  async start (signal?: AbortSignal): Promise<void> {
    const giveUp = (): void => { this.stopping.abort(signal?.reason) }
    signal?.throwIfAborted()
    signal?.addEventListener('abort', giveUp)
    try {
      await this.refresh(true)
    } catch (err) {
      await this.end()
      throw this.errorOf(err)
    } finally {
      signal?.removeEventListener('abort', giveUp)
    }
    this.ended = this.keep().finally(async () => this.end())
  }

  async stop ({ grace = Infinity } = {}): Promise<void> {
    this.stopping.abort()
    this.woken.resolve()
    await waitUpTo(this.platform.clock, grace, this.ended)
    this.impatience.resolve()
    await this.ended
  }

  async [Symbol.asyncDispose] (): Promise<void> {
    return this.stop()
  }

  private async keep (): Promise<void> {
    const { platform: { clock, random }, stopping: { signal } } = this
    let [failures, failedAt] = [0, -Infinity]
    while (!signal.aborted) {
      try {
        if (this.life === undefined) {
          await sleep(clock, jittered(backOff(failures - 1, FIRST_WAIT, LONGEST_WAIT), random), signal)
        } else {
          await (this.life.connection.isPolled || this.problems.length > 0 ? waitUpTo(clock, POLL, this.woken.promise) : this.woken.promise)
        }
        await this.refresh(false)
        await sleep(clock, BETWEEN_LISTS, signal)
      } catch (err) {
        if (signal.aborted) { return }
        // One that dies soon after each start is given longer and longer.
        failures = this.life !== undefined && clock.monotonic() - failedAt > 2 * LONGEST_WAIT ? 1 : failures + 1
        failedAt = clock.monotonic()
        this.report([`withdrawn until the upstream is back: ${this.errorOf(err).message}`])
        await this.drop()
      }
    }
  }

  private async refresh (isFirst: boolean): Promise<void> {
    const { platform: { clock }, stopping } = this
    this.woken = Promise.withResolvers()
    const { connection } = this.life ??= {
      running: new Set(),
      connection: await within(clock, START_TIMEOUT, stopping.signal, async signal => this.connect({
        clock,
        signal,
        check: () => { this.woken.resolve() },
        stderr: line => { this.emit({ type: 'stderr', message: this.secrets.hideAll(line) }) }
      }))
    }
    const operations = await within(clock, LIST_TIMEOUT, stopping.signal, async signal => connection.list(signal))
    this.report(await this.shelf.level(connection.identity, operations, isFirst))
    this.show()
  }

  private begin (): () => void {
    const { promise, resolve } = Promise.withResolvers<void>()
    const running = this.life?.running.add(promise)
    return () => {
      running?.delete(promise)
      resolve()
    }
  }

  /** A server that failed to answer for its list may still finish the calls that it has. */
  private async drop (): Promise<void> {
    await this.shelf.withdraw()
    this.show()
    const { life } = this
    this.life = undefined
    if (life === undefined) { return }
    const drain = async (): Promise<void> => { while (life.running.size > 0) { await Promise.all(life.running) } }
    const closed = Promise.race([drain(), this.impatience.promise]).then(async () => life.connection.close()).catch(() => {}).finally(() => { this.closing.delete(closed) })
    this.closing.add(closed)
  }

  private async end (): Promise<void> {
    this.unlisten()
    await this.drop()
    await Promise.all([this.shelf.release(), ...this.closing])
  }

  private errorOf (err: unknown): ReachError {
    return this.secrets.hideIn(err instanceof ReachError ? err : new ReachError(codeOf(err) === 'ENOENT' ? 'INVALID_CONFIG' : 'UNAVAILABLE', `the upstream cannot be used: ${messageOf(err)}`))
  }

  /** Each problem is told once, however often it is met. */
  private report (problems: string[]): void {
    for (const message of problems.filter(problem => !this.problems.includes(problem))) { this.emit({ type: 'warning', message }) }
    this.problems = problems
  }

  private show (): void {
    const { capabilities } = this
    if (this.shown !== capabilities.join()) { this.emit({ type: 'provided', capabilities }) }
    this.shown = capabilities.join()
  }

  private emit (event: ExposeEvent): void {
    queueMicrotask(() => { this.settings.onEvent?.(event) })
  }
}
