import { z } from 'zod'
import { toJson } from '../../json.ts'
import type { DoorParts } from '../core/door.ts'
import type { Progress, ServerContext } from '@modelcontextprotocol/server'

/** The SDK queues without a bound for a client that does not read. So after this many, one is sent in each interval, in milliseconds. */
const [BURST, INTERVAL] = [1000, 100]
const MAX_MESSAGE = 4096

const measured = z.object({ progress: z.number(), total: z.number().optional(), message: z.string().optional() })
const logged = z.strictObject({ level: z.enum(['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency']), message: z.string() })

function read (value: unknown): Partial<Progress> {
  if (typeof value === 'string') { return { message: value } }
  return measured.safeParse(typeof value === 'number' ? { progress: value } : value).data ?? { message: toJson(value) }
}

/** Turns whatever a handler reports into a log message, or else into MCP's progress, whose figure must rise each time. */
export function reporter ({ clock, events }: Pick<DoorParts, 'clock' | 'events'>, { _meta, notify, log }: ServerContext['mcpReq']): (value: unknown) => void {
  const progressToken = _meta?.progressToken
  let [count, sentAt] = [0, 0]
  let last: number | undefined
  const send = async (value: unknown): Promise<void> => {
    const line = logged.safeParse(value).data
    if (line === undefined && progressToken === undefined) { return }
    if (++count > BURST && clock.monotonic() - sentAt < INTERVAL) { return events.refuse('mcp progress') }
    sentAt = clock.monotonic()
    if (line !== undefined) { return log(line.level, line.message.slice(0, MAX_MESSAGE)) }
    const { progress = (last ?? 0) + 1, total, message } = read(value)
    // A retry starts again from the beginning.
    if (last !== undefined && progress <= last) { return }
    last = progress
    return notify({ method: 'notifications/progress', params: { progressToken, progress, total, message: message?.slice(0, MAX_MESSAGE) } })
  }
  // A client that has gone needs no news.
  return value => { send(value).catch(() => {}) }
}
