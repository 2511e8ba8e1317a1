import type { Alert } from './alerts.ts'
import type { AuditKind } from './audit.ts'
import type { Grant } from './policy.ts'
import type { ErrorCode } from './reach-error.ts'
import type { TaskState } from './task.ts'
import type { SpanRecord } from './trace.ts'

export interface CallEvent {
  /** Unique among this agent's calls since it started. */
  call: number
  capability: string
  traceId: string
}

export interface RunEvent {
  /** Names the call at its provider: a call that ran twice would show the same key twice. */
  run: string
  capability: string
  traceId: string
  caller: { id: string, name: string, tenant: string }
}

export interface TaskChange {
  id: string
  side: 'sent' | 'received'
  capability: string
  traceId: string
  state: TaskState
  /** Milliseconds since this side first had it. */
  age: number
}

/** What one caller's calls to one capability, under one rule, have come to since the last `served` event. */
export interface ServedTally {
  /** Every field is `(other)` for those that a full table could not tell apart. */
  caller: { id: string, name: string, tenant: string }
  /** `(other)` stands for every name that is not provided. */
  capability: string
  rule?: string
  outcomes: Partial<Record<ErrorCode | 'ok', number>>
}

export interface Outcome {
  ms: number
  /** Absent on success. */
  error?: ErrorCode
}

/** Something that was done to who may do what, or was tried. */
export interface Change {
  kind: Exclude<AuditKind, 'call'>
  action: string
  /** `token/NAME`, `hub/ID`, `invite/ID`, `stranger`, `root key`, `hub` for the hub itself, or `program` for the one that it runs in. */
  by: string
  /** The member that it was done to. */
  member?: { id: string, name: string, tenant: string }
  details?: Record<string, unknown>
  /** Absent on success. */
  error?: Error
}

/** What agents and hubs report. No event holds a payload or a secret. */
export interface EventMap {
  'call:start': CallEvent
  'call:end': CallEvent & Outcome & { provider?: string }
  /** A call left a provider, to be tried on another. */
  'call:moved': CallEvent & { from?: string, error: ErrorCode }
  /** A call will be tried again after `wait` milliseconds. */
  'call:retry': CallEvent & { error: ErrorCode, wait: number }
  /** This agent has stopped calling a provider that keeps failing, or has found it well again. */
  breaker: { capability: string, provider: { id: string, name: string }, state: 'open' | 'closed' }
  /** A handler is about to run. */
  'run:start': RunEvent
  'run:end': RunEvent & Outcome
  /** The calls and attempts that have ended here, refused ones too. At most once a second, only after traffic, and once more at the stop. */
  served: { tallies: ServedTally[] }
  /** A span has ended, and is kept. */
  span: SpanRecord
  /** A task's new state is stored. Of the states that one commit holds, only the last is told. */
  task: TaskChange
  /** A task needs an operator: it is a dead letter, or is critical and has failed 5 times. */
  'task:alert': TaskChange & { error: ErrorCode }
  /** Nobody provides a capability that was called. */
  miss: { capability: string, tenant: string, near: string[] }
  /** A call has to wait for its turn at a capability. `waiting` counts it too. `flooded` says that it is behind another caller's flood, which may take it past the queue. */
  queued: { capability: string, waiting: number, flooded?: true }
  /** This agent's copy of a tenant's catalog has changed, on a hub's word. */
  catalog: { tenant: string, entries: number }
  /** An `ask` was matched. `best` is the likeliest capability, whether or not it is called. */
  intent: { tenant: string, action: 'call' | 'fallback' | 'refuse', best?: string, confidence: number }
  /** A match was made without the embedder or the `decide` hook. */
  'intent:degraded': { part: 'embedder' | 'decide', reason: 'slow' | 'failed', message: string }
  /** On a hub whose network has no vocabulary: these capability names seem to mean the same. */
  'look-alike': { tenant: string, names: string[] }
  /** A bound, or a check, turned something away. */
  refusal: { bound: string, peer?: string }
  /** A newer edition of one of the network's documents, such as its policy, is in force here. */
  document: { name: string, counter: number, hub: string }
  /** A new edition of the policy is in force here. `hub` signed it. */
  policy: { counter: number, hub: string, tenants: string[], rules: number }
  /** The policy refused `member` a capability or a topic. That member may be this agent, which then sent nothing. With `isRun` it is in a `served` tally too. */
  denied: { member: RunEvent['caller'], grant: Grant, target: string, rule: string, traceId?: string, isRun?: true }
  /** A publisher stopped, and these subscribers had not confirmed its last messages. */
  unconfirmed: { missing: string[] }
  hub: { id: string, connected: boolean }
  /** On a hub: a member's standing changed. An enrolment says whether the invite fixed the name, and which roles it gave. */
  member: { id: string, name: string, tenant: string, state: 'enrolled' | 'online' | 'suspect' | 'offline' | 'revoked', named?: boolean, roles?: string[] }
  /** On a hub: an alert is raised, or has `cleared`. */
  alert: Alert
  /** On a hub. */
  change: Change
  /** This agent has stopped. What was started for its sake can end. */
  stop: { name: string }
  /** Something that an operator should look at, and that no caller is waiting to hear. */
  warning: { code: ErrorCode, message: string }
}

export type Listener<Name extends keyof EventMap> = (event: EventMap[Name]) => void

export class Events {
  /** How much each bound has turned away. */
  readonly refusals: Record<string, number> = {}
  private readonly listeners: { [Name in keyof EventMap]?: Array<Listener<Name>> } = {}

  /** Returns a function that stops listening. */
  on<Name extends keyof EventMap> (name: Name, listener: Listener<Name>): () => void {
    const replace = (change: (listeners: Array<Listener<Name>>) => Array<Listener<Name>>): void => {
      const listeners = change(this.listeners[name] ?? [])
      Object.assign(this.listeners, { [name]: listeners.length > 0 ? listeners : undefined })
    }
    replace(listeners => [...listeners, listener])
    return () => { replace(listeners => listeners.filter(other => other !== listener)) }
  }

  /** Hot paths ask first, and build no event that nobody hears. */
  wants (name: keyof EventMap): boolean {
    return this.listeners[name] !== undefined
  }

  emit<Name extends keyof EventMap> (name: Name, event: EventMap[Name]): void {
    for (const listener of this.listeners[name] ?? []) {
      try {
        listener(event)
      } catch (err) {
        // The listener's fault surfaces as an uncaught error, without unwinding the part that emitted.
        queueMicrotask(() => { throw err })
      }
    }
  }

  refuse (bound: string, peer?: string): void {
    this.refusals[bound] = (this.refusals[bound] ?? 0) + 1
    this.emit('refusal', { bound, peer })
  }
}
