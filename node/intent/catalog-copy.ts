import { MAX_ENTRIES, READ_CATALOG, callableOn, entryOf } from '../../protocols/catalog.ts'
import { waitUpTo } from '../../protocols/clock.ts'
import { SECOND } from '../../protocols/limits.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { Survey } from './survey.ts'
import type { SurveyParts } from './survey.ts'
import type { CatalogEntry } from '../../protocols/catalog.ts'
import type { Timer } from '../../protocols/clock.ts'
import type { Identity } from '../identity/identity.ts'

/** How long the hub has before other agents are asked too. */
const HUB_HEAD_START = 2 * SECOND
/** How long a match that has a copy waits for a newer one: after a push, and after finding nothing to call. */
const WAIT = { stale: SECOND / 4, miss: 2 * SECOND }
/** The least time between reads that nobody waits for, so that a busy network costs its hub little. */
const READ_GAP = SECOND
/** How many unsure matches in a row ask afresh, and how often they do after that. */
const GLANCES = { burst: 32, gap: SECOND / 10 }

export interface CatalogParts extends SurveyParts {
  identity: Identity
}

/** This agent's copy of what it may call in one tenant. */
export class CatalogCopy {
  private changes = 0
  private listed = new Map<string, CatalogEntry>()
  private survey?: Survey
  /** Of the present hub's last answer. */
  private edition?: number
  private isLoaded = false
  /** Whether entries are read with their terms, and whether those in the copy were. */
  private readonly terms = { wanted: false, read: false }
  /** Pushes that were heard, and how many of them the copy takes in. */
  private readonly pushes = { heard: 0, read: 0 }
  private readAt = -Infinity
  /** When the allowance of glances is whole again. */
  private restedAt = -Infinity
  private running?: Promise<void>
  private reading?: Promise<void>
  private next?: Promise<void>
  private timer?: Timer
  private stopped = false

  constructor (private readonly parts: CatalogParts, private readonly tenant: string) {}

  /** Grows whenever the entries may have changed. */
  get version (): number {
    return this.changes + this.parts.member.policy.current.counter
  }

  /** With no hub, what one last listed stays, unless the provider that it named has shown its card since. */
  get entries (): CatalogEntry[] {
    const { credential, trust } = this.parts.identity
    const policy = this.parts.member.policy.current
    const listed = [...this.listed.values()].filter(({ name, provider }) => this.survey?.cards.has(provider) !== true && policy.decide(credential, 'capabilities', name, this.tenant).mayAllow)
    const cards = [...this.survey?.cards.values() ?? []].filter(card => !trust.isVoid(card.credential))
    const surveyed = cards.flatMap(card => callableOn(card, credential, policy).map(capability => ({ capability, id: card.id })))
    return [...listed, ...surveyed.slice(0, MAX_ENTRIES).map(({ capability, id }) => entryOf(capability, id, this.terms.wanted))]
  }

  /** Resolves once there is a copy that is good to match with. A warm one asks nobody. */
  async ready (): Promise<void> {
    const { clock, discovery: { hubLink } } = this.parts
    if (hubLink.isRevoked && hubLink.failure !== undefined) { throw hubLink.failure }
    if (!this.isLoaded) { return this.running ?? this.update() }
    if (hubLink.hub !== undefined) {
      if (this.pushes.read < this.pushes.heard) { await waitUpTo(clock, WAIT.stale, this.update()) }
    } else if (this.running === undefined && clock.monotonic() > (this.survey?.staleAt ?? -Infinity)) {
      void this.update()
    }
  }

  /** Asks afresh, so that it sees a `provide` that has just resolved. */
  async refresh (): Promise<void> {
    return waitUpTo(this.parts.clock, WAIT.miss, this.update())
  }

  /** As `refresh`, within an allowance, so that a run of unsure matches floods neither the hub nor the other agents. */
  async glance (): Promise<void> {
    const now = this.parts.clock.monotonic()
    if (this.restedAt > now + GLANCES.burst * GLANCES.gap) { return }
    this.restedAt = Math.max(this.restedAt, now) + GLANCES.gap
    return this.refresh()
  }

  /** From now on, entries hold their terms. */
  async detail (): Promise<void> {
    this.terms.wanted = true
    // A survey's cards hold them already.
    if (!this.terms.read && this.survey === undefined) { await this.update() }
  }

  /** The hub says that the catalog has changed, or is a new one, whose editions are its own. */
  outdate (): void {
    const { clock } = this.parts
    this.pushes.heard++
    this.edition = undefined
    if (this.stopped) { return }
    // Read before it is needed, so that the copy is fresh if the hubs go.
    this.timer ??= clock.after(Math.max(0, this.readAt + READ_GAP - clock.monotonic()), () => {
      this.timer = undefined
      if (this.pushes.read < this.pushes.heard) { void this.update() }
    })
  }

  stop (): void {
    this.stopped = true
    this.timer?.cancel()
  }

  /** One at a time. Whoever comes during one shares the next, since this one may have been answered already. */
  private update (): Promise<void> {
    if (this.running !== undefined) {
      const again = (): Promise<void> => {
        this.next = undefined
        return this.running ?? this.update()
      }
      this.next ??= this.running.then(again, again)
    }
    const update = this.next ?? (this.running = this.fetch().finally(() => { this.running = undefined }))
    update.catch(() => {})
    return update
  }

  private async fetch (): Promise<void> {
    const { clock, discovery: { hubLink } } = this.parts
    let answered = false
    const fromHub = this.askHub().then(done => { answered = done })
    if (hubLink.aloneSince === undefined) { await waitUpTo(clock, HUB_HEAD_START, fromHub) }
    if (answered || this.stopped) { return }
    const survey = this.survey ??= new Survey(this.parts, this.tenant, () => { this.changes++ })
    await survey.run()
    if (survey.heard || [...survey.cards.values()].some(({ capabilities }) => capabilities.size > 0)) { this.isLoaded = true }
    if (!this.isLoaded) { await fromHub }
    if (!this.isLoaded) {
      throw new ReachError('UNREACHABLE', `cannot learn what tenant "${this.tenant}" provides: no other agent answered, and ${hubLink.failure?.message ?? 'neither did the hub.'}`)
    }
  }

  /** If the hub is lost meanwhile, the next one is asked. */
  private async askHub (): Promise<boolean> {
    const { hubLink } = this.parts.discovery
    for (let tries = 0; tries < 2 && !this.stopped; tries++) {
      await hubLink.connect()
      if (hubLink.hub === undefined) { break }
      // A read that a survey has overtaken may still be under way.
      if (await (this.reading ??= this.read().finally(() => { this.reading = undefined })).then(() => true, () => false)) { return true }
    }
    return false
  }

  /** The pages take effect together: with a rival missing, a match would be too sure. */
  private async read (): Promise<void> {
    const { clock, events, discovery: { hubLink } } = this.parts
    const { tenant, pushes: { heard }, terms: { wanted: withTerms } } = this
    const have = new Map(this.listed)
    let isChanged = false
    this.readAt = clock.monotonic()
    for (let known = withTerms === this.terms.read ? this.edition : undefined; ; known = undefined) {
      const { added, gone, edition, cut } = await hubLink.ask(READ_CATALOG, { tenant, have: [...have.keys()], edition: known, withTerms })
      for (const digest of gone) { have.delete(digest) }
      for (const entry of added) { have.set(entry.digest, entry) }
      isChanged ||= gone.length + added.length > 0
      if (cut) { events.emit('warning', { code: 'TOO_LARGE', message: `tenant "${tenant}" describes more capabilities than a catalog holds, so intents are matched with a part of them.` }) }
      if (edition === undefined) { continue }
      this.edition = heard === this.pushes.heard ? edition : undefined
      break
    }
    isChanged ||= this.survey !== undefined
    this.listed = have
    this.survey = undefined
    this.isLoaded = true
    this.pushes.read = heard
    this.terms.read = withTerms
    if (!isChanged) { return }
    this.changes++
    events.emit('catalog', { tenant, entries: have.size })
  }
}
