import { createHash } from 'node:crypto'
import { CID } from 'multiformats/cid'
import * as raw from 'multiformats/codecs/raw'
import { create as createDigest } from 'multiformats/hashes/digest'
import { sha256 } from 'multiformats/hashes/sha2'
import { within } from '../../protocols/clock.ts'
import { interestKey } from '../../protocols/directory.ts'
import { DIAL_TIMEOUT, SECOND } from '../../protocols/limits.ts'
import type { DhtServers } from './dht-servers.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Interest } from '../../protocols/directory.ts'
import type { Member } from '../member/member.ts'
import type { PeerInfo } from '@libp2p/interface'
import type { QueryEvent } from '@libp2p/kad-dht'

/** A query meets a few servers one after another, and each that is silent takes a dial's timeout. */
const PATIENCE = 4 * DIAL_TIMEOUT
/** How long a server that was silent is passed over. */
const SHUN = 30 * SECOND

export interface Hint {
  id: string
  addresses: string[]
}

/** The key under which one tenant's capability is advertised. */
function capabilityKey (network: string, interest: Interest): CID {
  return CID.createV1(raw.code, createDigest(sha256.code, createHash('sha256').update(`agent-reach/${network}/${interestKey(interest)}`).digest()))
}

/** Capabilities as keys of the Kademlia DHT. */
export class CapabilityDht {
  /** One advertisement at a time, so that a card of a thousand capabilities floods nobody. */
  private readonly queue = new Map<string, { key: CID, done: PromiseWithResolvers<boolean> }>()
  private pardonAt = 0

  constructor (private readonly member: Member, private readonly servers: DhtServers, private readonly network: string, private readonly clock: Clock) {}

  /** Resolves to whether any server, this agent included, took the record. */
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
    await this.member.stack.dht.cancelReprovide(capabilityKey(this.network, interest))
  }

  /** Reports each provider as it is found. Resolves to whether any other server answered. */
  async find (interest: Interest, found: (hint: Hint) => void): Promise<boolean> {
    const { dht, libp2p } = this.member.stack
    const key = capabilityKey(this.network, interest)
    const seen = new Set([this.member.id])
    const report = ({ id, multiaddrs }: PeerInfo): void => {
      if (seen.size < seen.add(id.toString()).size) { found({ id: id.toString(), addresses: multiaddrs.map(String) }) }
    }
    // Of the records that this node holds, `findProviders` gives only the first few, which may all be stale.
    for (const id of await dht.providers.getProviders(key)) { await libp2p.peerStore.getInfo(id).then(report, () => {}) }
    return this.query(signal => dht.findProviders(key, { signal }), event => { if (event.name === 'PROVIDER') { event.providers.forEach(report) } })
  }

  private async work (): Promise<void> {
    const { dht } = this.member.stack
    for (const [name, { key, done }] of this.queue) {
      done.resolve(await this.query(signal => dht.provide(key, { signal })) || dht.getMode() === 'server')
      this.queue.delete(name)
    }
  }

  private async query (start: (signal: AbortSignal) => AsyncIterable<QueryEvent>, each?: (event: QueryEvent) => void): Promise<boolean> {
    const { stack: { shunned }, stopped } = this.member
    const startedAt = this.clock.monotonic()
    let answered = false
    if (startedAt >= this.pardonAt) { shunned.clear() }
    await this.servers.ready
    // Running out of time or servers only ends the search: the result says whether anyone answered.
    await within(this.clock, PATIENCE, stopped, async signal => {
      for await (const event of start(signal)) {
        // This node's own store answers on path -1.
        answered ||= event.name === 'PEER_RESPONSE' && event.path.index >= 0
        // If none answers, the fault is more likely here.
        if (event.name === 'QUERY_ERROR' && answered && this.clock.monotonic() - startedAt >= DIAL_TIMEOUT) {
          if (shunned.size === 0) { this.pardonAt = this.clock.monotonic() + SHUN }
          shunned.add(event.from.toString())
        }
        each?.(event)
      }
    }).catch(() => {})
    return answered
  }
}
