import { backOff, sleep } from '../protocols/clock.ts'
import { PAGE, TELL } from '../protocols/federation.ts'
import { MiB, SECOND } from '../protocols/limits.ts'
import { jittered } from '../protocols/random.ts'
import { messageOf } from '../protocols/reach-error.ts'
import { sharedController } from '../protocols/shared-controller.ts'
import type { Directory, Entry } from './directory.ts'
import type { Journal } from './journal.ts'
import type { Member } from '../node/member/member.ts'
import type { Platform } from '../node/platform/platform.ts'
import type { Events } from '../protocols/events.ts'
import type { Sighting } from '../protocols/federation.ts'
import type { z } from 'zod'

const BEAT = 5 * SECOND
const PATIENCE = 10 * SECOND
const FIRST_WAIT = 100
const PAGE_BYTES = 8 * MiB

export interface FeedParts {
  platform: Platform
  events: Events
  member: Member
  directory: Directory
  journal: Journal
}

/** Keeps one other hub up to date with this one. After any break it starts over, which is how hubs catch up. */
export class Feed {
  /** Whether the other hub took the last message. */
  isUp = false
  /** When the message that is on its way was sent, on the monotonic clock. */
  sentAt?: number
  /** Settles when the first try has ended, however it went. */
  readonly tried = Promise.withResolvers<void>()
  /** Entries, not changes, so it is no larger than the directory. True sends the card too. */
  private readonly owed = new Map<Entry, boolean>()
  private cursor = 0
  /** Resolves when what is owed now has been taken. */
  private taken?: PromiseWithResolvers<void>
  private hasNews = false
  private warned = false
  private wait = sharedController()
  private readonly stopping = sharedController()

  constructor (private readonly parts: FeedParts, readonly hub: string) {
    void this.run()
  }

  owe (entry: Entry, withCard: boolean): void {
    if (!this.isUp) { return }
    this.owed.set(entry, withCard || this.owed.get(entry) === true)
    this.wake()
  }

  /** There is news, or a sign that the other hub is back. */
  wake (): void {
    this.hasNews = true
    this.wait.abort()
  }

  /** Resolves once the other hub has all that this one knows now, or cannot be told. */
  async flush (): Promise<void> {
    if (!this.isUp || (!this.hasNews && this.sentAt === undefined)) { return }
    this.wake()
    return (this.taken ??= Promise.withResolvers()).promise
  }

  stop (): void {
    this.stopping.abort()
    this.wait.abort()
  }

  private async run (): Promise<void> {
    const { clock, random } = this.parts.platform
    for (let failures = 0; !this.stopping.signal.aborted;) {
      try {
        await (this.isUp ? this.tell() : this.open())
        failures = 0
      } catch (err) {
        this.break(err, ++failures)
      }
      this.tried.resolve()
      if (this.hasNews || this.stopping.signal.aborted) { continue }
      this.wait = sharedController()
      await sleep(clock, this.isUp ? BEAT : jittered(backOff(failures, FIRST_WAIT, BEAT), random), this.wait.signal).catch(() => {})
    }
    this.break(undefined, 0)
  }

  private async open (): Promise<void> {
    const { directory, events } = this.parts
    this.hasNews = false
    const { cursor } = await this.send({ fresh: true, facts: [], cursor: 0, sightings: [], level: false })
    for (const entry of directory.entries.values()) { this.owed.set(entry, false) }
    this.cursor = cursor
    this.isUp = this.hasNews = true
    this.warned = false
    events.emit('hub', { id: this.hub, connected: true })
  }

  private async tell (): Promise<void> {
    const { journal, directory } = this.parts
    const { facts, cursor, more } = journal.after(this.cursor)
    const sightings = this.page()
    const level = !more && this.owed.size === 0
    const { taken } = this
    this.taken = undefined
    this.hasNews = !level
    try {
      const { wanted, lost } = await this.send({ fresh: false, facts, cursor, sightings, level })
      if (lost) { throw new Error('it has restarted') }
      this.cursor = cursor
      for (const entry of wanted.flatMap(id => directory.entries.get(id) ?? [])) { this.owe(entry, true) }
      if (level && wanted.length === 0) { taken?.resolve() }
    } finally {
      if (taken !== undefined) { queueMicrotask(() => { void this.flush().then(taken.resolve) }) }
    }
  }

  private page (): Sighting[] {
    const sightings: Sighting[] = []
    let bytes = 0
    for (const [entry, withCard] of this.owed) {
      if (sightings.length === PAGE || bytes > PAGE_BYTES) { break }
      const { card: { id, seq, signed }, hub, turn, step, presence, since } = entry
      sightings.push({ id, hub, turn, step, presence, since, seq, ...withCard ? { card: signed } : {} })
      bytes += withCard ? signed.length : 0
      this.owed.delete(entry)
    }
    return sightings
  }

  private async send (news: Omit<z.output<typeof TELL.request>, 'documents'>): Promise<z.output<typeof TELL.reply>> {
    const { member, platform } = this.parts
    this.sentAt = platform.clock.monotonic()
    try {
      return await member.services.request(this.hub, TELL, { ...news, documents: member.documents.digest }, { timeout: PATIENCE, signal: this.stopping.signal })
    } finally {
      this.sentAt = undefined
    }
  }

  private break (why: unknown, failures: number): void {
    const { events } = this.parts
    if (this.isUp && why !== undefined) { events.emit('hub', { id: this.hub, connected: false }) }
    // A restart is over sooner than this.
    if (failures >= 6 && !this.warned) {
      this.warned = true
      events.emit('warning', { code: 'UNREACHABLE', message: `cannot reach hub ${this.hub}: ${messageOf(why)} If it is gone for good, \`reach retire ${this.hub}\` takes it off the list.` })
    }
    this.isUp = this.hasNews = false
    this.owed.clear()
    this.taken?.resolve()
    this.taken = undefined
  }
}
