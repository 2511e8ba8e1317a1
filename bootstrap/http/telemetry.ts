import { Hono } from 'hono'
import { jsonReply } from '../../node/http/replies.ts'
import type { HubTelemetry } from '../telemetry/interface.ts'

const FLAGS = new Map([['', true], ['true', true], ['1', true], ['false', false], ['0', false]])

/** A flag that reads as neither stays text, for the hub to refuse by name. */
const flag = (text: string): boolean | string => FLAGS.get(text) ?? text
const READERS = new Map<string, (text: string) => unknown>([['limit', Number], ['failed', flag], ['slowest', flag]])

function typed (query: Record<string, string>): object {
  return Object.fromEntries(Object.entries(query).map(([name, text]) => [name, READERS.get(name)?.(text) ?? text]))
}

export function telemetryApi (hub: HubTelemetry): Hono {
  return new Hono()
    .get('/traffic', async ({ req }) => jsonReply(await hub.traffic(typed(req.query()))))
    .get('/traces', async ({ req }) => jsonReply(await hub.traces(typed(req.query()))))
    .get('/traces/:id', async ({ req }) => jsonReply(await hub.trace(req.param('id'))))
}
