import type { Credential } from '../../../protocols/membership/credential.ts'
import type { ErrorCode } from '../../../protocols/reach-error.ts'
import type { Entry, Reliability, TaskOffer } from '../../../protocols/task.ts'
import type { Wanted } from '../../routing/router.ts'
import type { TaskState } from '../interface.ts'

/** One task, as a store holds it. A new field needs a place in `packing.ts`. */
export interface TaskRecord {
  id: string
  capability: string
  traceId: string
  created: number
  /** The bytes of its parcel. */
  size: number
  /** Follows from its events, of which it has `count`. The newest are in `tail`, and the rest in pages. */
  state: TaskState
  count: number
  tail: Entry[]
  error?: { code: ErrorCode, message: string }
  /** As its capability declared when it was submitted, or last run. */
  reliability?: Reliability
  round: number
  /** What it waits for, and until when. Every task is in one queue. */
  queue: string
  due: number
  /** Its order key, and its place there until it ends. */
  line?: string
  seq?: number
  /** When its sender is next to be told of its events. */
  tell?: number
  /** The idempotency key that it holds. */
  claim?: string
}

/** The store that a task was given to. From the first offer on, it may have started there. */
export interface Pin extends Pick<TaskOffer, 'store' | 'durable' | 'movable' | 'since' | 'heard' | 'after'> {
  peer: string
  name: string
  /** How many offers may have arrived. */
  offers: number
  /** When the provider was last heard from. */
  contact: number
  /** The hub that was given its letter. */
  hub?: string
}

/** A task at its sender. */
export interface Sent extends TaskRecord {
  /** Names the queues of all tasks for the same capability and choice of providers. */
  target: string
  wanted: Wanted & { tenant: string }
  key?: string
  label?: string
  callback?: { capability: string, tenant: string, anchor: Uint8Array, traceparent?: string, tracestate?: string }
  pin?: Pin
  /** The store that had it last, and whether to go back there. */
  last?: { store: string, prefer: boolean }
  cancelling?: boolean
}

export type Sender = Pick<Credential, 'id' | 'kind' | 'name' | 'named' | 'tenant' | 'roles'>

/** A task at its provider. */
export interface Received extends TaskRecord {
  /** Its id is that of the replica that offered it last. */
  from: Sender
  /** Whether the sender was last reached through a hub, so that progress is not worth a letter. */
  byMail?: boolean
  /** The queue that it waits in when it is ready to run. */
  ready: string
  /** The number of the round's first event, and of the first that the sender has not been sent. */
  base: number
  told: number
  /** Attempts so far. It fences them: only the latest may record anything. */
  attempt: number
  /** Attempts that count towards a dead letter. */
  tries: number
  /** The agent that runs the latest attempt. */
  holder?: string
  key?: { claim: string, input: string }
  /** Whether tasks with the same key wait for its outcome. */
  followed?: boolean
}
