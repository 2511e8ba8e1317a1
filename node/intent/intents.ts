import { lengthOf } from '../../protocols/catalog.ts'
import { sleep } from '../../protocols/clock.ts'
import { messageOf, ReachError } from '../../protocols/reach-error.ts'
import { sharedController } from '../../protocols/shared-controller.ts'
import { BoundedMap } from '../bounded-map.ts'
import { mergeCatalog, sameTexts } from './catalog.ts'
import { Embeddings } from './embeddings.ts'
import { Matcher } from './matcher.ts'
import { answerWithin } from './patience.ts'
import { startOf } from './words.ts'
import type { Embedder } from './embedder.ts'
import type { Candidate } from './evidence.ts'
import type { Match, Meaning } from './matcher.ts'
import type { Naming } from './naming.ts'
import type { Capability } from './profile.ts'
import type { Clock } from '../../protocols/clock.ts'

/** Chooses among the best candidates, which come best first. It returns the `capability` of one, or null if none will do. */
export type Decide = (question: {
  text: string
  candidates: Array<Match & { description: string, examples: readonly string[] }>
  signal: AbortSignal
}) => string | null | Promise<string | null>

/** A match was made without the embedder or the `decide` hook. */
export interface Degradation {
  part: 'embedder' | 'decide'
  reason: 'slow' | 'failed'
  message: string
  cause: unknown
}

export interface IntentOptions extends Naming {
  embedder?: Embedder
  /** How long a match waits for the embedder. Default: 2 s. */
  embedTimeout?: number
  decide?: Decide
  /** Default: 10 s. */
  decideTimeout?: number
  onDegraded?(degradation: Degradation): void
}

/** Characters of the catalog that are indexed before the event loop gets a turn. */
const SLICE = 20_000
/** Confirmed routes that are kept, over all capabilities and for each. */
const CONFIRMED = { capabilities: 1000, each: 50 }

/** Says which capability a tag or a sentence asks for, as the catalog changes. */
export class Intents {
  private matcher: Matcher
  private readonly embeddings?: Embeddings
  private readonly stopping = sharedController()
  private readonly confirmed = new BoundedMap<string, string[]>(CONFIRMED.capabilities)
  private offered = new Map<string, Required<Capability>>()
  private unindexed: Array<Required<Capability>> = []
  private turn?: Promise<void>

  constructor (private readonly clock: Clock, private readonly options: IntentOptions = {}) {
    this.matcher = new Matcher(options)
    this.embeddings = options.embedder === undefined ? undefined : new Embeddings(options.embedder, clock, this.stopping.signal)
  }

  /** Replaces the catalog. Only what has changed is read again, by the next match. */
  setCatalog (catalog: Iterable<Capability>): void {
    this.offered = mergeCatalog(catalog)
    this.refresh()
  }

  /** Replaces the aliases and synonyms. The whole catalog is read again. */
  setNaming (naming: Naming): void {
    this.matcher = new Matcher(naming)
    this.refresh()
  }

  offers (capability: string): boolean {
    return this.offered.has(capability)
  }

  /** Keeps a route that proved right as an example, also for when the capability has gone and come back. */
  confirm (text: string, capability: string): void {
    const example = startOf(text)
    if (!this.offered.has(capability)) { throw new ReachError('NO_PROVIDER', `cannot confirm a route to "${capability}": nobody provides it.`) }
    // A later confirmation corrects an earlier one.
    for (const [name, examples] of [...this.confirmed]) {
      if (examples.includes(example)) { this.confirmed.set(name, examples.filter(other => other !== example)) }
    }
    this.confirmed.set(capability, [...this.confirmed.get(capability) ?? [], example].slice(-CONFIRMED.each))
    this.refresh()
  }

  /** Resolves once the catalog is indexed and embedded, however long that takes. Rejects if the embedder fails. */
  async ready (): Promise<void> {
    await this.indexed(() => {})
    await this.embeddings?.ready()
  }

  /** Up to ten capabilities, best first. A name or an alias gives only its own capability. */
  async match (text: string, { signal = this.stopping.signal }: { signal?: AbortSignal } = {}): Promise<Match[]> {
    signal.throwIfAborted()
    const request = this.matcher.read(text)
    const named = await this.indexed(() => this.offered.size === 0 ? [] : this.matcher.named(text, request))
    if (named !== undefined) { return named }

    const meaning = await this.meaningOf(text, signal)
    const { candidates, matches } = await this.indexed(() => {
      const candidates = this.matcher.candidates(request, meaning)
      return { candidates, matches: this.matcher.rank(candidates, meaning === undefined ? 'lexical' : 'blended') }
    })
    return await this.decided(text, matches, candidates, signal) ?? matches
  }

  /** Ends all waiting, and leaves no timer. */
  stop (): void {
    this.stopping.abort(new ReachError('STOPPED', 'the agent has stopped.'))
  }

  private refresh (): void {
    const catalog = new Map(this.offered)
    for (const [name, examples] of this.confirmed) {
      const capability = catalog.get(name)
      if (capability !== undefined) { catalog.set(name, { ...capability, examples: [...new Set([...capability.examples, ...examples])] }) }
    }
    this.matcher.remove(indexed => {
      const current = catalog.get(indexed.name)
      return current === undefined || !sameTexts(current, indexed)
    })
    this.unindexed = [...catalog.values()].filter(({ name }) => !this.matcher.has(name))
    this.embeddings?.follow(catalog)
  }

  /** Runs `work` at a moment when the index is whole: with a rival missing, a match would be too sure. */
  private async indexed<T> (work: () => T): Promise<T> {
    for (;;) {
      this.stopping.signal.throwIfAborted()
      if (this.turn !== undefined) {
        await this.turn
        continue
      }
      for (let characters = 0; characters < SLICE;) {
        const capability = this.unindexed.pop()
        if (capability === undefined) { return work() }
        this.matcher.add(capability)
        characters += lengthOf(capability)
      }
      this.turn = sleep(this.clock, 0, this.stopping.signal).finally(() => { this.turn = undefined })
    }
  }

  private async meaningOf (text: string, signal: AbortSignal): Promise<Meaning | undefined> {
    const { embeddings } = this
    return embeddings === undefined ? undefined : this.attempt('embedder', this.options.embedTimeout ?? 2_000, signal, async () => embeddings.meaningOf(text))
  }

  private async decided (text: string, matches: Match[], weighed: Candidate[], parent: AbortSignal): Promise<Match[] | undefined> {
    const { decide } = this.options
    if (decide === undefined) { return undefined }
    const candidates = matches.flatMap(match => weighed
      .filter(({ profile, objection }) => profile.capability.name === match.capability && objection !== 'contradiction')
      .map(({ profile: { capability } }) => ({ ...match, description: capability.description, examples: [...capability.examples] })))
    if (candidates.length === 0) { return undefined }
    return this.attempt('decide', this.options.decideTimeout ?? 10_000, parent, async signal => {
      const names = candidates.map(({ capability }) => capability)
      const choice = await decide({ text, candidates, signal })
      if (choice !== null && !names.includes(choice)) { throw new Error(`it chose ${JSON.stringify(choice)?.slice(0, 100)}, which is neither a candidate nor null`) }
      return matches.map(({ capability }) => ({ capability, confidence: Number(capability === choice) })).sort((a, b) => b.confidence - a.confidence)
    })
  }

  private async attempt<T> (part: Degradation['part'], ms: number, signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
    const parents = [signal, this.stopping.signal]
    try {
      return await answerWithin(this.clock, ms, parents, work)
    } catch (cause) {
      for (const parent of parents) { parent.throwIfAborted() }
      const reason = cause instanceof DOMException && cause.name === 'TimeoutError' ? 'slow' : 'failed'
      const subject = part === 'embedder' ? 'the embedder' : 'the decide hook'
      this.options.onDegraded?.({ part, reason, cause, message: `${subject} ${reason === 'slow' ? 'was too slow' : 'failed'} (${messageOf(cause)}), so the match was made without it.` })
      return undefined
    }
  }
}
