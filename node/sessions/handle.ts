import { z } from 'zod'
import { ReachError } from '../../protocols/reach-error.ts'
import { MAX_SESSION_VALUE, label } from '../../protocols/session.ts'
import { decode, encode } from '../../protocols/value/codec.ts'
import { checkSettings, settings } from '../options.ts'
import type { Session, SessionEvent, SessionRef } from './interface.ts'
import type { Place } from './place.ts'
import type { StoredEvent } from '../../protocols/session.ts'

const VALUE = { name: 'value', invalid: 'INVALID_INPUT', maxBytes: MAX_SESSION_VALUE } as const
/** Each lost try is another writer's success, so this is reached only by a writer that is far slower than many others. */
const MAX_UPDATE_TRIES = 10_000

const eventOptions = settings({ from: z.number().int().nonnegative().default(0) })

function checkLabel (what: string, given: unknown): string {
  if (!label.safeParse(given).success) { throw new ReachError('INVALID_INPUT', `${what} must be text of 1 to 256 characters.`) }
  return given as string
}

function valueOf (event: StoredEvent | undefined): unknown {
  return event?.value === undefined ? undefined : decode(event.value)
}

/** Setting a key to undefined deletes it. */
function assignment (key: string, value: unknown): { type: string, key: string, value?: Buffer } {
  return value === undefined ? { type: 'delete', key } : { type: 'set', key, value: encode(value, VALUE) }
}

/** What `ctx.session` and `agent.session` give. */
export class SessionHandle implements Session {
  readonly id: string
  readonly owner: string | undefined
  readonly #place: Place
  readonly #blame?: (err: unknown) => unknown

  /** `blame` turns an error into the one that a handler should see. */
  constructor (place: Place, blame?: (err: unknown) => unknown) {
    this.id = place.id
    this.owner = place.owner
    this.#place = place
    this.#blame = blame
  }

  static placeOf (session: object): Place | undefined {
    return #place in session ? session.#place : undefined
  }

  async get<Value> (key: string): Promise<Value | undefined> {
    return this.#attempt(async place => valueOf((await place.read({ key: checkLabel('a key', key) }))[0]) as Value | undefined)
  }

  async state (): Promise<Record<string, unknown>> {
    return this.#attempt(async place => Object.fromEntries((await place.read({})).filter(({ type }) => type === 'set').map(event => [event.key, valueOf(event)])))
  }

  async set (key: string, value: unknown): Promise<void> {
    await this.#attempt(async place => place.write(assignment(checkLabel('a key', key), value)))
  }

  async delete (key: string): Promise<void> {
    return this.set(key, undefined)
  }

  async update<Value> (key: string, change: (value: Value | undefined) => Value | Promise<Value>): Promise<Value> {
    return this.#place.inTurn(await this.#attempt(async () => checkLabel('a key', key)), async () => {
      let latest = (await this.#attempt(async place => place.read({ key }))).at(0)
      for (let tries = 0; tries < MAX_UPDATE_TRIES; tries++) {
        const [value, after] = [await change(valueOf(latest) as Value | undefined), latest?.index ?? -1]
        const written = await this.#attempt(async place => place.write({ ...assignment(key, value), after }))
        if (written.index !== undefined) { return value }
        latest = written.latest
      }
      return this.#attempt(async () => { throw new ReachError('OVERLOADED', `other writers changed the key first, ${MAX_UPDATE_TRIES} times. Nothing was written.`) })
    })
  }

  async append (type: string, value?: unknown): Promise<number> {
    return this.#attempt(async place => {
      if (type === 'set' || type === 'delete') { throw new ReachError('INVALID_INPUT', `"${type}" is the type of the events that ${type}() records. Choose another.`) }
      const { index } = await place.write({ type: checkLabel('an event\'s type', type), value: value === undefined ? undefined : encode(value, VALUE) })
      return index as number
    })
  }

  async events (options: { from?: number } = {}): Promise<SessionEvent[]> {
    return this.#attempt(async place => (await place.read(checkSettings(eventOptions, options, 'events'))).map(event => {
      const { index, at, by, type, key, value } = event
      return { index, at, by, type, ...key === undefined ? {} : { key }, ...value === undefined ? {} : { value: valueOf(event) } }
    }))
  }

  toJSON (): SessionRef {
    const { pass } = this.#place
    return { id: this.id, owner: this.owner, ...pass === undefined ? {} : { pass } }
  }

  async #attempt<Result> (work: (place: Place) => Promise<Result>): Promise<Result> {
    return work(this.#place).catch(err => { throw this.#blame?.(err) ?? err })
  }
}
