import { z } from 'zod'
import { toJson } from '../../json.ts'
import type { DoorParts } from '../core/door.ts'
import type { Progress } from '@modelcontextprotocol/server'

/** The SDK queues without a bound for a client that does not read. So after this many, one is sent in each interval, in milliseconds. */
const [BURST, INTERVAL] = [1000, 100]
const MAX_MESSAGE = 4096

const measured = z.object({ progress: z.number(), total: z.number().optional(), message: z.string().optional() })

function read (value: unknown): Partial<Progress> {
  if (typeof value === 'string') { return { message: value } }
  return measured.safeParse(typeof value === 'number' ? { progress: value } : value).data ?? { message: toJson(value) }
}

/** Turns whatever a handler reports into MCP's progress, whose figure must rise each time. */
export function progressReporter ({ clock, events }: Pick<DoorParts, 'clock' | 'events'>, send: (progress: Progress) => void): (value: unknown) => void {
  let [count, sentAt] = [0, 0]
  let last: number | undefined
  return value => {
    if (++count > BURST && clock.monotonic() - sentAt < INTERVAL) { return events.refuse('mcp progress') }
    const { progress = (last ?? 0) + 1, total, message } = read(value)
    // A retry starts again from the beginning.
    if (last !== undefined && progress <= last) { return }
    [last, sentAt] = [progress, clock.monotonic()]
    send({ progress, total, message: message?.slice(0, MAX_MESSAGE) })
  }
}
