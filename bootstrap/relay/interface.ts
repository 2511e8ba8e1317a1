import type { ProofOptions } from '../../node/identity/proof-files.ts'
import type { Observable, TelemetryOptions } from '../../node/interface.ts'
import type { EventMap, Listener } from '../../protocols/events.ts'
import type { HubOptions, HubStatus } from '../interface.ts'

export interface RelayOptions extends TelemetryOptions, Pick<HubOptions, 'announce' | 'relayRate'>, ProofOptions {
  /** From `hub.invite({ relay: true })`. Default: `REACH_INVITE`. It is not needed after the first start. */
  invite?: string
  /** Default: `relay`. */
  name?: string
  /** Default: port 8503 on every interface. */
  listen?: string | string[]
  /** Default: a folder under `REACH_HOME`. False keeps everything in memory. */
  dataDir?: string | false
}

export interface RelayLoad {
  /** Members that can be reached through it. */
  reservations: number
  circuits: number
}

export interface Relay extends Observable, AsyncDisposable {
  /** Its peer id. */
  readonly id: string
  /** Where members dial. */
  readonly addresses: string[]
  /** Its HTTP side. Empty unless it was given `http`. */
  readonly url: string
  status(): RelayLoad & Pick<HubStatus, 'refusals'>
  /** Returns a function that stops listening. */
  on<Event extends keyof EventMap>(event: Event, listener: Listener<Event>): () => void
  stop(): Promise<void>
}
