import { BoundedMap } from '../bounded-map.ts'
import { sameTexts } from './catalog.ts'
import { MeaningSpace, PROBES, sum, unit } from './meaning-space.ts'
import { answerWithin } from './patience.ts'
import { isTag, split, startOf } from './words.ts'
import type { Embedder } from './embedder.ts'
import type { Meaning } from './matcher.ts'
import type { Capability } from './profile.ts'
import type { Clock } from '../../protocols/clock.ts'

/** Intents whose vectors are kept. The cache holds up to twice as many. */
const CACHED_INTENTS = 1000
const MAX_IN_FLIGHT = 256
const BATCH = 32
/** Work goes on after a match has stopped waiting for it, so that the next one gains, but not for ever. */
const GIVE_UP_AFTER = 60_000
/** A failure while embedding the catalog is reported for this long before it is tried again. */
const RETRY_AFTER = 5_000

/** Models are trained on prose, so a tag is spelled out. */
function asProse (text: string): string {
  const start = startOf(text)
  return isTag(start) ? split(start).map(word => word.text).join(' ') : start
}

/** Names are often brands or codes, which blur a description. */
function textsOf ({ name, description, examples }: Required<Capability>): string[] {
  return [...new Set([description.trim() === '' ? name : description, ...examples].map(asProse))].filter(text => text !== '')
}

/** Keeps an embedder's vectors for the catalog and for recent intents. */
export class Embeddings {
  private readonly intents = new BoundedMap<string, Promise<Float32Array>>(CACHED_INTENTS)
  private readonly placed = new Map<string, { capability: Required<Capability>, direction?: Float32Array }>()
  private waiting: Array<Required<Capability>> = []
  private space?: MeaningSpace
  private catchingUp?: Promise<void>
  private failure?: { error: unknown, at: number }
  private inFlight = 0

  constructor (private readonly embedder: Embedder, private readonly clock: Clock, private readonly stopped: AbortSignal) {}

  /** Nothing is embedded until it is needed. */
  follow (catalog: ReadonlyMap<string, Required<Capability>>): void {
    for (const [name, { capability }] of this.placed) {
      const current = catalog.get(name)
      if (current === undefined || !sameTexts(current, capability)) { this.placed.delete(name) }
    }
    this.waiting = [...catalog.values()].filter(({ name }) => !this.placed.has(name))
  }

  /** Resolves once the whole catalog is embedded. */
  async ready (): Promise<MeaningSpace> {
    while (this.space === undefined || this.waiting.length > 0) {
      if (this.failure !== undefined && this.clock.monotonic() - this.failure.at < RETRY_AFTER) { throw this.failure.error }
      await (this.catchingUp ??= this.embedNext()
        .catch((error: unknown) => {
          this.failure = { error, at: this.clock.monotonic() }
          // An embedder that fails the probes may have got the intents wrong too.
          if (this.space === undefined) { this.intents.clear() }
        })
        .finally(() => { this.catchingUp = undefined }))
    }
    return this.space
  }

  /** Resolves to nothing if the embedder cannot read the text. */
  async meaningOf (text: string): Promise<Meaning | undefined> {
    const prose = asProse(text)
    const [vector, space] = await Promise.all([this.intent(prose), this.ready()])
    if (vector.length !== space.dimensions) { this.intents.delete(prose) }
    const direction = space.place(prose, vector)
    if (direction === undefined) { return undefined }
    return name => {
      const other = this.placed.get(name)?.direction
      return other === undefined ? 0 : space.nearness(direction, other)
    }
  }

  private async intent (text: string): Promise<Float32Array> {
    let vector = this.intents.get(text)
    if (vector === undefined) {
      if (this.inFlight >= MAX_IN_FLIGHT) { throw new Error(`${MAX_IN_FLIGHT} intents are waiting for it already`) }
      this.inFlight++
      vector = this.embed([text]).then(([only]) => only).finally(() => { this.inFlight-- })
      vector.catch(() => this.intents.delete(text))
    }
    this.intents.set(text, vector)
    return vector
  }

  private async embedNext (): Promise<void> {
    const space = this.space ??= new MeaningSpace(await this.embed(PROBES))
    const batch = new Map<Required<Capability>, string[]>()
    const texts: string[] = []
    for (const capability of this.waiting) {
      const own = textsOf(capability)
      if (batch.size > 0 && texts.length + own.length > BATCH) { break }
      batch.set(capability, own)
      texts.push(...own)
    }
    const vectors: Float32Array[] = []
    for (let i = 0; i < texts.length; i += BATCH) { vectors.push(...await this.embed(texts.slice(i, i + BATCH))) }

    const done = new Map([...batch].map(([capability, own]) => {
      const directions = vectors.splice(0, own.length).flatMap((vector, i) => space.place(own[i], vector) ?? [])
      return [capability.name, { capability, direction: directions.length === 0 ? undefined : unit(sum(directions)) }]
    }))
    // The catalog may have changed meanwhile.
    this.waiting = this.waiting.filter(capability => {
      const entry = done.get(capability.name)
      if (entry === undefined || !sameTexts(entry.capability, capability)) { return true }
      this.placed.set(capability.name, entry)
      return false
    })
  }

  private async embed (texts: string[]): Promise<Float32Array[]> {
    const answer = await answerWithin(this.clock, GIVE_UP_AFTER, [this.stopped], async signal => this.embedder.embed([...texts], { signal }))
    if (answer?.length !== texts.length) { throw new Error(`it returned ${answer?.length ?? 'no'} vectors for ${texts.length} texts`) }
    return answer.map(values => {
      const vector = Float32Array.from(values)
      if (vector.length === 0 || !vector.every(Number.isFinite)) { throw new Error('it returned a vector that is empty, or not all numbers') }
      return vector
    })
  }
}
