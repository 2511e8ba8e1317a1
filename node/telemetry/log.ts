import { z } from 'zod'
import { SECOND } from '../../protocols/limits.ts'
import { maskText } from '../../protocols/masking.ts'
import { isFailure } from '../../protocols/trace.ts'
import type { Logger } from './interface.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'
import type { SpanRecord } from '../../protocols/trace.ts'

const LEVELS = ['debug', 'info', 'warn', 'error'] as const
/** A flood of failures must not become a flood of lines. */
const FAILURES_A_SECOND = 100
const REFUSAL_EVERY = 10 * SECOND

export const loggerSetting = z.custom<Logger>(value => LEVELS.every(level => typeof (value as Partial<Logger> | null)?.[level] === 'function'), 'must have the methods debug, info, warn and error, as pino\'s logger and console have').optional()

function describe ({ kind, name, peer, ms, error }: SpanRecord): string {
  const whom = peer === undefined ? '' : ` ${kind === 'call' ? 'on' : 'for'} "${peer.name}"`
  const outcome = error === undefined ? 'ok' : `${error.code}${error.message === undefined ? '' : `: ${error.message}`}`
  return `${kind} "${name}"${whom} (${ms.toFixed(1)} ms) ${outcome}`
}

/** Writes a line for each event that an operator would want to read. `own` names the part, in every line. */
export function logEvents (events: Events, logger: Logger | undefined, clock: Clock, own: Record<string, string>): void {
  if (logger === undefined) { return }
  const log = (level: keyof Logger, event: string, fields: object, message: string): void => { logger[level]({ ...own, event, ...fields }, maskText(message)) }
  const failures = { count: 0, until: -Infinity, skipped: 0 }
  const refusedAt = new Map<string, number>()

  events.on('span', span => {
    const { traceId, id: spanId, kind, name, ms, peer, path, rule, error } = span
    const fields = { traceId, spanId, kind, capability: name, ms, peer: peer?.name, path, rule, code: error?.code }
    if (!isFailure(error)) { return log('debug', 'span', fields, describe(span)) }
    if (clock.monotonic() >= failures.until) { Object.assign(failures, { count: 0, until: clock.monotonic() + SECOND }) }
    if (++failures.count > FAILURES_A_SECOND) {
      failures.skipped++
      return events.refuse('log lines')
    }
    log('warn', 'span', { ...fields, skipped: failures.skipped || undefined }, describe(span))
    failures.skipped = 0
  })
  events.on('refusal', ({ bound, peer }) => {
    if (clock.monotonic() < (refusedAt.get(bound) ?? -Infinity) + REFUSAL_EVERY) { return }
    refusedAt.set(bound, clock.monotonic())
    log('warn', 'refusal', { bound, peer, total: events.refusals[bound] }, `turned away by "${bound}" (${events.refusals[bound]} so far)`)
  })
  events.on('warning', ({ code, message }) => { log('warn', 'warning', { code }, `${code}: ${message}`) })
  events.on('task', ({ id, side, capability, traceId, state }) => { log(state === 'dead' ? 'error' : 'debug', 'task', { traceId, task: id, side, capability, state }, `task ${id} for "${capability}" is ${state}`) })
  events.on('breaker', ({ capability, provider, state }) => { log(state === 'open' ? 'warn' : 'info', 'breaker', { capability, peer: provider.name, state }, `the breaker for "${capability}" on "${provider.name}" is ${state}`) })
  events.on('intent', fields => { log('debug', 'intent', fields, `an intent matched ${fields.best === undefined ? 'nothing' : `"${fields.best}"`} at ${fields.confidence.toFixed(2)}: ${fields.action}`) })
  events.on('intent:degraded', ({ part, reason }) => { log('warn', 'intent:degraded', { part, reason }, `an intent was matched without the ${part}, which ${reason === 'slow' ? 'was slow' : 'failed'}`) })
  events.on('document', ({ name, counter, hub }) => { log('debug', 'document', { document: name, counter, hub }, `a new edition of "${name}" is in force`) })
  events.on('policy', ({ counter, hub, rules }) => { log('info', 'policy', { counter, hub, rules }, `a new policy is in force, with ${rules} rules`) })
  events.on('hub', ({ id, connected }) => { log(connected ? 'info' : 'warn', 'hub', { hub: id, connected }, `${connected ? 'linked to' : 'lost'} hub ${id}`) })
  events.on('member', ({ id, name, tenant, state }) => { log('info', 'member', { member: name, tenant, id, state }, `${state} ${tenant}/${name} ${id}`) })
  events.on('look-alike', fields => { log('warn', 'look-alike', fields, `look-alike names in tenant ${fields.tenant}: ${fields.names.join(', ')}`) })
  events.on('alert', ({ id, kind, cleared, message, tenant, agent, capability, task }) => {
    const fields = { alert: id, kind, state: cleared === undefined ? 'raised' : 'cleared', tenant, member: agent?.name, capability, task }
    log(cleared === undefined ? 'error' : 'info', 'alert', fields, `${cleared === undefined ? 'alert' : 'cleared'}: ${message}`)
  })
}
