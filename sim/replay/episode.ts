import { Scribe, fromRecorded } from '../../node/recording/format.ts'
import { Harvest } from '../../node/recording/harvest.ts'
import { toFailure } from '../../protocols/failure.ts'
import { quote } from '../../protocols/field-path.ts'
import { CALL_TIMEOUT } from '../../protocols/limits.ts'
import { MASK } from '../../protocols/masking.ts'
import { differences } from './differences.ts'
import type { Difference } from './differences.ts'
import type { Called, Received } from './recording.ts'
import type { Failure } from '../../protocols/failure.ts'

export interface Replayed {
  /** When it was received, in ISO 8601. */
  at: string
  /** The capability or the topic. */
  name: string
  from: string
  traceId?: string
  /** Why it could not be replayed. */
  skipped?: string
  /** Whether it was given something that the recording had masked, which may explain a difference. */
  masked: boolean
  differences: Difference[]
}

export function labelOf ({ verb, name }: Pick<Called, 'verb' | 'name'>): string {
  return `${verb} ${quote(name)}`
}

/** A caller that gave up is replayed as one whose time ran out. */
function gist (error: unknown): Partial<Failure> | undefined {
  const { code, message } = (error ?? {}) as Partial<Failure>
  if (code === undefined) { return undefined }
  return code === 'CANCELLED' || code === 'TIMEOUT' ? { code: 'TIMEOUT' } : { code, message }
}

/** One thing that the agent received, as it is played again. */
export class Episode {
  /** Its recorded calls that the build has not made yet. */
  readonly unmade: Called[]
  readonly found: Difference[] = []
  skipped?: string
  readonly scribe = new Scribe()
  private readonly harvest = new Harvest(this.scribe)

  constructor (readonly received: Received) {
    const { ended, called } = received
    this.unmade = [...called]
    const code = (ended?.error as Partial<Failure> | undefined)?.code
    if (ended?.refused === true && code !== 'INVALID_INPUT') { this.skipped = `it was refused as ${code}, and never ran` }
  }

  /** How long its caller waited, if that gave up. Else well over what it took. */
  get timeout (): number {
    const { at, ended } = this.received
    const took = Math.max(1, (ended?.at ?? at) - at)
    return gist(ended?.error)?.code === 'TIMEOUT' ? took : took + CALL_TIMEOUT
  }

  get result (): Replayed {
    const { at, name, topic = name, from, traceId, input, context, called } = this.received
    const unmade = this.unmade.map(call => ({ at: labelOf(call), recorded: { input: call.input } }))
    const masked = JSON.stringify([input, context, called.map(({ ended }) => ended)]).includes(MASK)
    return { at: new Date(at).toISOString(), name: topic, from: from.name, traceId, skipped: this.skipped, masked, differences: this.skipped === undefined ? [...this.found, ...unmade] : [] }
  }

  /** A recorded value. One that was left out ends the replay of this episode. */
  read (value: unknown): unknown {
    try {
      return fromRecorded(value)
    } catch (err) {
      this.skipped ??= toFailure(err, 'TOO_LARGE').message
      throw err
    }
  }

  async judge (items: () => AsyncIterable<unknown>): Promise<void> {
    let error: unknown
    try {
      for await (const item of items()) { this.harvest.add(item) }
    } catch (err) {
      error = this.scribe.failure(toFailure(err, 'HANDLER_FAILED'))
    }
    const [{ ended }, replayed] = [this.received, this.harvest.items]
    if (ended === undefined) {
      this.found.push({ at: 'outcome', recorded: 'none: the agent died, or was still at it', replayed: gist(error) ?? replayed })
      return
    }
    const isPlain = ended.items.length <= 1 && replayed.length <= 1
    this.found.unshift(...differences('error', gist(ended.error), gist(error)), ...isPlain ? differences('result', ended.items[0], replayed[0]) : differences('items', ended.items, replayed))
  }
}
