import '../../../protocols/polyfill.ts'
import { Intents } from '../../../node/intent/index.ts'
import { systemPlatform } from '../../../node/platform/system.ts'
import type { Capability, IntentOptions } from '../../../node/intent/index.ts'
import type { Clock, Timer } from '../../../protocols/clock.ts'

export const WEATHER = { name: 'weather.query', description: 'Current weather and forecast for a city' }
export const HOTEL = { name: 'hotel_booking', description: 'Book a hotel room' }
export const OTHERS = [
  { name: 'translate_en_zh', description: 'Translate English text into Chinese' },
  { name: 'email.send', description: 'Send an email' },
  { name: 'order:query', description: 'Look up the status of an order' }
]

export function intentsFor (catalog: Capability[], options: IntentOptions = {}, clock: Clock = systemPlatform().clock): Intents {
  const intents = new Intents(clock, options)
  intents.setCatalog(catalog)
  return intents
}

export async function confidenceIn (intents: Intents, text: string, name: string): Promise<number> {
  return (await intents.match(text)).find(({ capability }) => capability === name)?.confidence ?? 0
}

/** A clock that moves only when it is told to. */
export class ManualClock implements Clock {
  readonly timers = new Set<{ at: number, callback(): void }>()
  private time = 0

  now (): number { return this.time }
  monotonic (): number { return this.time }

  after (ms: number, callback: () => void): Timer {
    const timer = { at: this.time + ms, callback }
    this.timers.add(timer)
    return { cancel: () => { this.timers.delete(timer) } }
  }

  advance (ms: number): void {
    this.time += ms
    for (const timer of this.timers) {
      if (timer.at <= this.time && this.timers.delete(timer)) { timer.callback() }
    }
  }
}
