import { KiB } from '../../protocols/limits.ts'
import { maskText } from '../../protocols/masking.ts'
import { MAX_MESSAGE } from '../../protocols/trace.ts'
import { detached } from './span.ts'
import type { Failure } from '../../protocols/failure.ts'

/** Far more is masked than is kept, since a secret that was cut in two would not be known. */
const MASKED = 16 * KiB

/** What a span or a log may say of an error. */
export function noteOf ({ code, message }: Failure, secrets?: string[]): Pick<Failure, 'code' | 'message'> {
  return { code, message: detached(maskText(message.slice(0, MASKED), secrets).slice(0, MAX_MESSAGE)) }
}
