import { HOUR, MINUTE, SECOND } from '../../protocols/limits.ts'
import { hasEnded } from '../../protocols/task.ts'
import { by, counter, histogram } from './exposition.ts'
import type { Distribution, Metric } from './exposition.ts'
import type { Events } from '../../protocols/events.ts'

const CONFIDENCES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
const TURNAROUNDS = [10, 100, SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, 24 * HOUR].map(ms => ms / SECOND)

function distribution (bounds: number[]): Distribution & { add(value: number): void } {
  return {
    buckets: new Array<number>(bounds.length + 1).fill(0),
    sum: 0,
    add (value) {
      this.buckets[bounds.findLastIndex(bound => bound < value) + 1]++
      this.sum += value
    }
  }
}

/** Counts an agent's events from its start, and returns what reads them. What an alert may watch starts at zero, since Prometheus sees no rise in a series that has just appeared. */
export function countHappenings (events: Events): () => Metric[] {
  const intents = { call: 0, fallback: 0, refuse: 0 }
  const breakers = { open: 0, closed: 0 }
  const tasks: Record<'sent' | 'received', Record<string, number>> = { sent: { dead: 0 }, received: { dead: 0 } }
  const [confidence, turnaround] = [distribution(CONFIDENCES), distribution(TURNAROUNDS)]
  events.on('intent', event => {
    intents[event.action]++
    confidence.add(event.confidence)
  })
  events.on('breaker', ({ state }) => { breakers[state]++ })
  events.on('task', ({ side, state, age }) => {
    tasks[side][state] = (tasks[side][state] ?? 0) + 1
    if (side === 'sent' && hasEnded(state)) { turnaround.add(age / SECOND) }
  })
  return () => [
    counter('reach_intents_total', 'Intents that were matched, by what was done.', by('action', intents)),
    histogram('reach_intent_confidence', 'The confidence of each intent\'s best match.', CONFIDENCES, [[{}, confidence]]),
    counter('reach_breaker_changes_total', 'Breakers that opened or closed.', by('state', breakers)),
    counter('reach_task_states_total', 'Tasks that entered a state. Dead letters are state="dead".', Object.entries(tasks).flatMap(([side, states]) => by('state', states, { side }))),
    histogram('reach_task_turnaround_seconds', 'From a submit until its sender had the outcome.', TURNAROUNDS, [[{}, turnaround]])
  ]
}
