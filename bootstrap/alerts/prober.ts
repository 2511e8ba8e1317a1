import { MISSED_PROBES, PROBE } from '../../protocols/alerts.ts'
import { HOUR, SECOND } from '../../protocols/limits.ts'
import { codeOf } from '../../protocols/reach-error.ts'
import type { Member } from '../../node/member/member.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { Directory, Entry } from '../directory.ts'

const INTERVAL = 20 * SECOND
const AFTER_A_MISS = 5 * SECOND
const PATIENCE = { timeout: 5 * SECOND, priority: 'normal' } as const
/** In a larger network each provider's turn comes round less often, so that probes cost the hub the same at any size. */
const PROBES_A_SECOND = 20
/** A provider that has vanished may never be back. */
const MOURNING = HOUR

export interface ProbeReport {
  /** How many in a row. */
  missed: number
  /** Why the last was missed. */
  reason?: string
  /** How long the last answer took, in milliseconds. */
  rtt?: number
}

interface Subject extends ProbeReport {
  entry: Entry
  due: number
}

/** Probes each provider that has joined this hub. */
export class Prober {
  private readonly subjects = new Map<string, Subject>()
  /** These two are in the order in which they fall due, so a tick reads only their heads. */
  private readonly unprobed = new Set<Subject>()
  private readonly answered = new Set<Subject>()
  /** Those that missed their last probe, or whose presence has changed since. */
  private readonly doubted = new Set<Subject>()
  /** The ids of the subjects that are offline, by tenant and name. */
  private readonly vanished = new Map<string, Set<string>>()
  /** Those that stopped in good order. */
  private readonly left = new WeakSet<Entry>()

  constructor (private readonly member: Member, private readonly directory: Directory, private readonly clock: Clock, private readonly isJoined: (id: string) => boolean) {}

  get failing (): Array<{ credential: Credential, reason?: string }> {
    return [...this.doubted].filter(({ missed }) => missed >= MISSED_PROBES).map(({ entry, reason }) => ({ credential: entry.card.credential, reason }))
  }

  report (id: string): ProbeReport | undefined {
    const subject = this.subjects.get(id)
    return subject && { missed: subject.missed, reason: subject.reason, rtt: subject.rtt }
  }

  /** Call it when a member's presence changes. One that says goodbye is offline while it is still joined. */
  changed (id: string): void {
    const [entry, subject] = [this.directory.entries.get(id), this.subjects.get(id)]
    if (entry === undefined) { return }
    if (entry.presence === 'offline' && this.isJoined(id)) { this.left.add(entry) } else { this.left.delete(entry) }
    if (subject !== undefined && subject.due !== Infinity) { this.schedule(subject, 0, this.doubted) }
    const { credential } = entry.card
    const key = `${credential.tenant}/${credential.name}`
    if (entry.presence === 'online') { this.replace(credential) }
    if (entry.presence === 'offline' && subject !== undefined) { this.vanished.set(key, (this.vanished.get(key) ?? new Set<string>()).add(id)) }
  }

  /** Sends the probes that are due. `period` is the time between calls, and `touched` are the entries that changed in it. */
  tick (period: number, touched: Iterable<Entry>): void {
    const now = this.clock.monotonic()
    for (const entry of touched) {
      const known = this.subjects.get(entry.card.id)
      if (known !== undefined && !this.isOurs(known.entry)) { this.drop(known) }
      if (entry.presence !== 'online' || this.subjects.has(entry.card.id) || !this.isOurs(entry)) { continue }
      const subject = { entry, due: now, missed: 0 }
      this.subjects.set(entry.card.id, subject)
      this.unprobed.add(subject)
    }
    const most = PROBES_A_SECOND * period / SECOND
    const due = [...this.head(this.doubted, Infinity), ...this.head(this.unprobed, most), ...this.head(this.answered, most)].filter(({ due }) => due <= now)
    // Those under suspicion go first, so that an alert is not held up by the size of the network.
    const isSuspect = ({ missed }: Subject): number => Number(missed > 0 && missed < MISSED_PROBES)
    due.sort((a, b) => isSuspect(b) - isSuspect(a) || a.due - b.due)
    for (const subject of due.slice(0, most)) { void this.probe(subject) }
  }

  /** Drops those on the way that are this hub's to probe no more. */
  private head (queue: Set<Subject>, most: number): Subject[] {
    const found: Subject[] = []
    for (const subject of queue) {
      if (found.length >= most) { break }
      if (this.isOurs(subject.entry)) { found.push(subject) } else { this.drop(subject) }
    }
    return found
  }

  /** Puts it in `queue` alone, where it keeps any place that it has. */
  private schedule (subject: Subject, due: number, queue?: Set<Subject>): void {
    subject.due = due
    for (const other of [this.unprobed, this.answered, this.doubted]) { if (other !== queue) { other.delete(subject) } }
    queue?.add(subject)
  }

  private drop (subject: Subject): void {
    const { id, credential } = subject.entry.card
    this.schedule(subject, Infinity)
    this.subjects.delete(id)
    this.unlist(id, credential)
  }

  private isOurs (entry: Entry): boolean {
    const { card, presence, since } = entry
    return this.directory.isOwn(entry) && card.capabilities.size > 0 && !this.left.has(entry) && (presence === 'online' || since > this.clock.now() - MOURNING)
  }

  /** An agent that keeps no data comes back from a crash under a new id. */
  private replace ({ id, name, tenant }: Credential): void {
    const namesakes = this.vanished.get(`${tenant}/${name}`)
    const gone = this.subjects.has(id) ? id : namesakes?.values().next().value
    if (gone === undefined) { return }
    this.unlist(gone, { name, tenant })
    const subject = this.subjects.get(gone)
    if (gone !== id && subject !== undefined) { this.drop(subject) }
  }

  private unlist (id: string, { name, tenant }: Pick<Credential, 'name' | 'tenant'>): void {
    const namesakes = this.vanished.get(`${tenant}/${name}`)
    if (namesakes?.delete(id) === true && namesakes.size === 0) { this.vanished.delete(`${tenant}/${name}`) }
  }

  private async probe (subject: Subject): Promise<void> {
    const { id } = subject.entry.card
    this.schedule(subject, Infinity, subject.missed > 0 ? this.doubted : undefined)
    const reason = this.isJoined(id) ? await this.ask(subject) : 'its connection closed, and it did not say that it was stopping'
    if (this.subjects.get(id) !== subject) { return }
    Object.assign(subject, { reason, missed: reason === undefined ? 0 : subject.missed + 1 })
    const [wait, queue] = reason === undefined ? [INTERVAL, this.answered] : [AFTER_A_MISS, this.doubted]
    this.schedule(subject, this.clock.monotonic() + wait, queue)
  }

  private async ask (subject: Subject): Promise<string | undefined> {
    const sentAt = this.clock.monotonic()
    try {
      const { failing } = await this.member.services.request(subject.entry.card.id, PROBE, null, PATIENCE)
      subject.rtt = this.clock.monotonic() - sentAt
      return failing.length === 0 ? undefined : failing.map(({ capability, reason }) => `for "${capability}", ${reason}`).join('; ')
    } catch (err) {
      // A peer in another language need not serve probes, and has shown by its refusal that it answers.
      if (codeOf(err) === 'VERSION_MISMATCH') { return undefined }
      return codeOf(err) === 'TIMEOUT' ? `it did not answer within ${PATIENCE.timeout / SECOND} s` : `the probe failed with ${codeOf(err) ?? 'a bad answer'}`
    }
  }
}
