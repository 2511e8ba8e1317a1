import { createHash } from 'node:crypto'
import { CID } from 'multiformats/cid'
import * as raw from 'multiformats/codecs/raw'
import { create as createDigest } from 'multiformats/hashes/digest'
import { sha256 } from 'multiformats/hashes/sha2'
import { within } from '../../protocols/clock.ts'
import { interestKey } from '../../protocols/directory.ts'
import { DIAL_TIMEOUT } from '../../protocols/limits.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Interest } from '../../protocols/directory.ts'
import type { KadDHT, QueryEvent } from '@libp2p/kad-dht'

export interface Hint {
  id: string
  addresses: string[]
}

/** The key under which one tenant's capability is advertised. */
export function capabilityKey (network: string, interest: Interest): CID {
  return CID.createV1(raw.code, createDigest(sha256.code, createHash('sha256').update(`agent-reach/${network}/${interestKey(interest)}`).digest()))
}

/** Capabilities as keys of the Kademlia DHT. */
export class CapabilityDht {
  /** One advertisement at a time, so that a card of a thousand capabilities floods nobody. */
  private readonly queue = new Map<string, { key: CID, done: PromiseWithResolvers<boolean> }>()

  constructor (private readonly dht: KadDHT, private readonly network: string, private readonly clock: Clock, private readonly stopped: AbortSignal) {}

  /** Resolves to whether any server took the record. */
  async advertise (interest: Interest): Promise<boolean> {
    const name = interestKey(interest)
    const job = this.queue.get(name) ?? { key: capabilityKey(this.network, interest), done: Promise.withResolvers<boolean>() }
    const idle = this.queue.size === 0
    this.queue.set(name, job)
    if (idle) { void this.work() }
    return job.done.promise
  }

  /** The record stays until it lapses, but is not advertised again. */
  async withdraw (interest: Interest): Promise<void> {
    await this.dht.cancelReprovide(capabilityKey(this.network, interest))
  }

  /** Reports each provider as it is found. Resolves to whether any server answered. */
  async find (interest: Interest, found: (hint: Hint) => void): Promise<boolean> {
    return this.query(signal => this.dht.findProviders(capabilityKey(this.network, interest), { signal }), event => {
      for (const { id, multiaddrs } of event.name === 'PROVIDER' ? event.providers : []) { found({ id: id.toString(), addresses: multiaddrs.map(String) }) }
    })
  }

  private async work (): Promise<void> {
    for (const [name, { key, done }] of this.queue) {
      done.resolve(await this.query(signal => this.dht.provide(key, { signal })))
      this.queue.delete(name)
    }
  }

  private async query (start: (signal: AbortSignal) => AsyncIterable<QueryEvent>, each?: (event: QueryEvent) => void): Promise<boolean> {
    let answered = false
    // Running out of time or servers only ends the search: the result says whether anyone answered.
    await within(this.clock, DIAL_TIMEOUT, this.stopped, async signal => {
      for await (const event of start(signal)) {
        // This node's own store answers on path -1.
        answered ||= event.name === 'PEER_RESPONSE' && event.path.index >= 0
        each?.(event)
      }
    }).catch(() => {})
    return answered
  }
}
