import { hash } from 'node:crypto'
import { urlSetting } from '../../node/options.ts'
import { MAX_ALERTS } from '../../protocols/alerts.ts'
import { backOff, sleep, within } from '../../protocols/clock.ts'
import { MINUTE, SECOND } from '../../protocols/limits.ts'
import { messageOf } from '../../protocols/reach-error.ts'
import type { Alert } from '../../protocols/alerts.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Events } from '../../protocols/events.ts'

const PATIENCE = 10 * SECOND
const MAX_WAITING = 2 * MAX_ALERTS
/** The receiver will never take this notice, though it may take the next. */
const HOPELESS = [400, 413, 422]

/** No error repeats the URL, whose path is often its secret. */
export const webhookSetting = urlSetting('must be an http or https URL')

export interface WebhookParts {
  clock: Clock
  events: Events
  network: string
  stopped: AbortSignal
  /** `waiting` is shorter. */
  sent(): void
}

/** Chat services read `<` as the start of a mention or a link. */
function forChat (text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')
}

/** Posts each notice in order, until the receiver takes it. */
export class Webhook {
  /** By which hubs see that they share one. */
  readonly digest: string
  private isSending = false

  constructor (private readonly url: string, readonly waiting: Alert[], private readonly parts: WebhookParts) {
    this.digest = hash('sha256', url)
  }

  post (alerts: Alert[]): void {
    for (const alert of alerts) {
      if (this.waiting.length < MAX_WAITING) { this.waiting.push(alert) } else { this.parts.events.refuse('webhook') }
    }
    if (this.isSending || this.waiting.length === 0) { return }
    this.isSending = true
    this.drain().catch(() => {}).finally(() => { this.isSending = false })
  }

  private async drain (): Promise<void> {
    const { clock, events, stopped, sent } = this.parts
    const warn = (problem: string): void => { events.emit('warning', { code: 'UNREACHABLE', message: `the webhook at ${new URL(this.url).host} ${problem}` }) }
    for (let failures = 0; this.waiting.length > 0;) {
      const answer = await within(clock, PATIENCE, stopped, async signal => this.send(this.waiting[0], signal)).catch((err: Error) => messageOf(err.cause ?? err))
      stopped.throwIfAborted()
      if (typeof answer === 'number' && (answer < 300 || HOPELESS.includes(answer))) {
        if (answer >= 300) {
          events.refuse('webhook')
          warn(`refused an alert with status ${answer}.`)
        }
        failures = 0
        this.waiting.shift()
        sent()
      } else {
        if (failures === 0) { warn(`did not take an alert (${typeof answer === 'number' ? `status ${answer}` : answer}). The hub keeps trying.`) }
        await sleep(clock, backOff(failures++, SECOND, 5 * MINUTE), stopped)
      }
    }
  }

  private async send (alert: Alert, signal: AbortSignal): Promise<number> {
    const status = alert.cleared === undefined ? 'raised' : 'cleared'
    const body = JSON.stringify({ status, network: this.parts.network, alert, text: forChat(`${status === 'raised' ? 'Alert' : 'Cleared'}: ${alert.message}`) })
    const response = await fetch(this.url, { method: 'POST', headers: { 'content-type': 'application/json' }, body, redirect: 'manual', signal })
    await response.body?.cancel()
    return response.status
  }
}
