import ms from 'ms'
import { z } from 'zod'

export const DURATION_RULE = 'must be a duration with its unit, such as 500ms, 30s, 5m, 12h or 7d'

/** A bare number is refused, since one reader takes it for seconds and another for milliseconds. */
export const duration = z.string(DURATION_RULE).regex(/\d ?[a-z]+$/i, DURATION_RULE)
  .transform(text => ms(text as ms.StringValue))
  .pipe(z.number(DURATION_RULE).positive(DURATION_RULE))
