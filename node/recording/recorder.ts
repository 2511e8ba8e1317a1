import { relative, resolve } from 'node:path'
import { toFailure } from '../../protocols/failure.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { decode } from '../../protocols/value/codec.ts'
import { readContext } from '../calling/call-context.ts'
import { LinesFile } from '../lines-file.ts'
import { Relayed } from '../providing/handoff.ts'
import { RECORDING_VERSION, Scribe } from './format.ts'
import { Harvest } from './harvest.ts'
import { TASK_VERBS, tapAgent, tapHandle } from './tap.ts'
import type { Line, LineOf } from './format.ts'
import type { Tap, Use } from './tap.ts'
import type { Events } from '../../protocols/events.ts'
import type { Failure } from '../../protocols/failure.ts'
import type { Agent, Context, TopicListener } from '../interface.ts'
import type { Platform } from '../platform/platform.ts'
import type { Work } from '../providing/work.ts'
import type { Task } from '../tasks/interface.ts'

/** Something that was received. */
interface Cause {
  id: string
  scribe: Scribe
}

interface Ending {
  item(value: unknown): void
  end(failure?: Failure, refused?: true): void
}

/** A context that cannot be read fails the handler that reads it, and nothing else. */
function carried (context?: Uint8Array): object {
  try {
    const { session, metadata, handoff } = readContext(context)
    return { session, metadata, handedOff: handoff && { chain: handoff.chain, context: handoff.context && decode(handoff.context) } }
  } catch {
    return {}
  }
}

/** Writes down what an agent receives and what it calls. Each line is written at once, since the last before a crash matters most. */
export class Recorder implements Tap<Cause> {
  private readonly causes = new WeakMap<AbortSignal, Cause>()
  /** Keeps the ids of restarts and replicas apart. */
  private readonly run: string
  private readonly file: LinesFile
  private count = 0
  private isFailing = false

  constructor (private readonly setting: { file: string, maxBytes: number }, { name, tenant }: Pick<Agent, 'name' | 'tenant'>, private readonly platform: Platform, private readonly events: Events) {
    const program = process.argv[1] === undefined ? undefined : relative('.', process.argv[1])
    const start: Line = { type: 'start', version: RECORDING_VERSION, agent: name, tenant, program }
    this.run = platform.random.bytes(4).toString('hex')
    try {
      this.file = new LinesFile(platform.storage, resolve(setting.file), setting.maxBytes, `${JSON.stringify(start)}\n`)
    } catch (cause) {
      throw new ReachError('INVALID_CONFIG', `cannot write the recording ${setting.file}: ${messageOf(cause)}`, { cause })
    }
  }

  wrap (agent: Agent): Agent {
    return tapAgent(agent, this)
  }

  /** Call it before the input's schema is checked, so that a replay passes through that too. */
  watch (run: Work, input: unknown): void {
    const { arrival: { capability, traceId, context }, caller: { id, name, tenant, roles }, task } = run
    const shown = { ...carried(context), taskId: task?.id, key: task?.key, attempt: task?.attempt }
    const cause = this.receive({ name: capability, traceId, from: { id, name, tenant, roles: [...roles] } }, input, shown)
    this.causes.set(run.signal, cause)
    const ending = this.ending(cause.id, cause.scribe)
    const before = <Name extends 'yield' | 'finish' | 'end' | 'fail' | 'refuse'>(method: Name, note: (value: never) => void): void => {
      const original = run[method].bind(run) as (value: unknown) => unknown
      Object.assign(run, { [method]: (value: never) => { if (run.working) { note(value) } return original(value) } })
    }
    before('yield', ending.item)
    before('finish', value => { ending.item(value); ending.end() })
    before('end', ending.end)
    before('fail', ending.end)
    before('refuse', failure => { ending.end(failure, true) })
    // A task's attempt that is cut off passes through none of those.
    run.signal.addEventListener('abort', () => { ending.end(toFailure(run.signal.reason, 'CANCELLED')) })
  }

  handling ({ signal }: Context): { cause: Cause | undefined } {
    return { cause: this.causes.get(signal) }
  }

  listening (pattern: string, listener: Parameters<Tap<Cause>['listening']>[1]): TopicListener {
    return (data, info) => {
      const cause = this.receive({ name: pattern, topic: info.topic, traceId: info.traceId, from: info.from }, data, { session: info.session })
      return this.follow((async () => { await listener(data, info, cause) })(), this.ending(cause.id, cause.scribe))
    }
  }

  using ({ verb, shape, name, input, signal, cause, proceed }: Use<Cause>): unknown {
    const id = this.nextId()
    const scribe = cause?.scribe ?? new Scribe()
    const recorded = scribe.value(input)
    this.write({ type: 'called', id, at: this.platform.clock.now(), parent: cause?.id, verb, name: scribe.text(name), input: recorded })
    const [ending, answer] = [this.ending(id, scribe, signal), proceed()]
    if (shape === 'items') { return this.relay(answer as AsyncIterable<unknown>, ending) }
    if (shape !== 'task') {
      // The items of a handoff are recorded as those of the call that was handed off.
      this.follow(answer as Promise<unknown>, ending, value => value instanceof Relayed ? [] : [value]).catch(() => {})
      return answer
    }
    return this.follow(answer as Promise<Task>, ending, ({ id, capability, state }) => [{ id, capability, state }])
      .then(task => tapHandle(task, TASK_VERBS, this, { prefix: 'task.', name: task.id, cause: () => cause }))
  }

  private async follow<Value> (answer: Promise<Value>, ending: Ending, itemsOf: (value: Value) => unknown[] = value => [value]): Promise<Value> {
    try {
      const value = await answer
      itemsOf(value).forEach(ending.item)
      ending.end()
      return value
    } catch (err) {
      ending.end(toFailure(err, 'HANDLER_FAILED'))
      throw err
    }
  }

  /** Not a generator, whose `return` would wait for an item that may never come. */
  private relay (items: AsyncIterable<unknown>, ending: Ending): AsyncIterableIterator<unknown> {
    const source = items[Symbol.asyncIterator]()
    const relayed: AsyncIterableIterator<unknown> = {
      [Symbol.asyncIterator]: () => relayed,
      next: async () => source.next().then(step => {
        if (step.done === true) { ending.end() } else { ending.item(step.value) }
        return step
      }, err => {
        ending.end(toFailure(err, 'HANDLER_FAILED'))
        throw err
      }),
      async return (value) {
        ending.end()
        return source.return?.(value) ?? { done: true, value }
      }
    }
    return relayed
  }

  private receive (about: Pick<LineOf<'received'>, 'name' | 'topic' | 'traceId' | 'from'>, input: unknown, context: unknown): Cause {
    const cause = { id: this.nextId(), scribe: new Scribe(input, context) }
    this.write({ type: 'received', id: cause.id, at: this.platform.clock.now(), ...about, input: cause.scribe.value(input), context: cause.scribe.value(context) })
    return cause
  }

  private ending (id: string, scribe: Scribe, signal?: AbortSignal): Ending {
    let harvest: Harvest | undefined = new Harvest(scribe)
    return {
      item: value => { harvest?.add(value) },
      end: (failure, refused) => {
        const aborted = failure !== undefined && signal?.aborted === true ? true : undefined
        if (harvest !== undefined) { this.write({ type: 'ended', id, at: this.platform.clock.now(), items: harvest.items, error: failure && scribe.failure(failure), refused, aborted }) }
        harvest = undefined
      }
    }
  }

  private nextId (): string {
    return `${this.run}-${++this.count}`
  }

  /** A full disk costs the recording, and never a call. */
  private write (line: Line): void {
    try {
      this.file.append(`${JSON.stringify(line)}\n`)
      this.isFailing = false
    } catch (err) {
      this.events.refuse('recording')
      if (!this.isFailing) { this.events.emit('warning', { code: 'UNAVAILABLE', message: `cannot write the recording ${this.setting.file}: ${messageOf(err)}` }) }
      this.isFailing = true
    }
  }
}
