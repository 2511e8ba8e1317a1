import { ReachError, messageOf } from '../../../protocols/reach-error.ts'
import { headersOf } from '../../../protocols/trace.ts'
import { compileConversion } from '../../routing/adapters.ts'
import type { ExposeOptions } from './interface.ts'
import type { Secrets } from './secrets.ts'
import type { Carried, Operation } from './upstream.ts'
import type { ErrorCode } from '../../../protocols/reach-error.ts'
import type { Context, ProvideOptions } from '../../interface.ts'

type Convert = (value: unknown, input: unknown) => unknown

/** An operation, as the network sees it. */
export interface Offering {
  options: ProvideOptions
  /** `done` is called once, when the result or the last item has come. */
  handle(input: unknown, ctx: Context, done: () => void): Promise<unknown>
}

function isStream (value: unknown): value is AsyncIterable<unknown> {
  return typeof value === 'object' && value !== null && Symbol.asyncIterator in value
}

function conversion (given: Parameters<typeof compileConversion>[0], side: 'input' | 'output', code: ErrorCode): Convert {
  const convert = compileConversion(given, side)
  return (value, input) => {
    try {
      return convert === undefined ? value : convert(value, input)
    } catch (err) {
      throw new ReachError(code, `the ${side} does not fit its adapter: ${messageOf(err)}`)
    }
  }
}

/** Puts the user's settings and adapter around an operation, and keeps secrets out of all that it sends back. */
export function offeringOf (name: string, operation: Operation, settings: ExposeOptions, secrets: Secrets): Offering {
  const { version, timeout, concurrency, queue, rate, weight, idempotent = operation.options.idempotent } = settings
  const adapter = settings.adapters?.find(({ capability }) => capability === name)
  const [convertInput, convertOutput] = [conversion(adapter?.input, 'input', 'INVALID_INPUT'), conversion(adapter?.output, 'output', 'INVALID_OUTPUT')]
  const { description, examples, attributes, input, output, streams } = operation.options
  // An endpoint's schemas are the user's, for the capability. Others are the upstream's, and an adapter makes them untrue.
  const keeps = (side: 'input' | 'output'): boolean => 'http' in settings || adapter?.[side] === undefined

  const failure = (err: unknown): ReachError => {
    const { code, message, retryable, details } = err instanceof ReachError ? err : new ReachError('HANDLER_FAILED', messageOf(err))
    const mayRepeat = idempotent === true && (code === 'OUTCOME_UNKNOWN' || code === 'UNAVAILABLE')
    return secrets.hideIn(new ReachError(mayRepeat ? 'UNAVAILABLE' : code, `"${name}" failed: ${message}`, { retryable: retryable || mayRepeat, details }))
  }

  async function * relay (items: AsyncIterable<unknown>, given: unknown, done: () => void): AsyncGenerator<unknown> {
    try {
      for await (const item of items) { yield secrets.hide(convertOutput(item, given)) }
    } catch (err) {
      throw failure(err)
    } finally {
      done()
    }
  }

  return {
    options: {
      ...secrets.hide({ description, examples }),
      attributes: { ...attributes, ...settings.attributes },
      input: keeps('input') ? input : undefined,
      output: keeps('output') ? output : undefined,
      ...{ streams, version, timeout, concurrency, queue, rate, weight, idempotent }
    },
    async handle (given, ctx, done) {
      let result: unknown
      try {
        const { signal, session, caller, timeLeft } = ctx
        // Metadata may ask for the upstream's own form of a result, which an adapter does not expect.
        const metadata = adapter?.output === undefined ? ctx.metadata : {}
        const carried: Carried = { signal, session, caller, timeLeft, metadata, trace: headersOf(ctx), progress: value => { ctx.progress(secrets.hide(value)) } }
        result = await operation.run(convertInput(given, given), carried)
        return isStream(result) ? relay(result, given, done) : secrets.hide(convertOutput(result, given))
      } catch (err) {
        throw failure(err)
      } finally {
        if (!isStream(result)) { done() }
      }
    }
  }
}
