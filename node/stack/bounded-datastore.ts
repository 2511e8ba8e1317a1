import { MemoryDatastore } from 'datastore-core/memory'
import { MiB } from '../../protocols/limits.ts'
import type { Events } from '../../protocols/events.ts'
import type { Key } from 'interface-datastore'

const MAX_BYTES = 256 * MiB
/** What an entry costs beyond its key and value. */
const ENTRY_BYTES = 256

/** libp2p's memory: peers, and the DHT records that members ask this node to hold. */
export class BoundedDatastore extends MemoryDatastore {
  private readonly costs = new Map<string, number>()
  private bytes = 0

  constructor (private readonly events: Events) {
    super()
  }

  override put (key: Key, value: Uint8Array): Key | Promise<Key> {
    const name = key.toString()
    const cost = ENTRY_BYTES + name.length + value.length
    const growth = cost - (this.costs.get(name) ?? 0)
    // Connections need their peer records, and are bounded themselves.
    if (name.startsWith('/dht/') && growth > 0 && this.bytes + growth > MAX_BYTES) {
      this.events.refuse('DHT records')
      throw new Error('the DHT store is full')
    }
    this.bytes += growth
    this.costs.set(name, cost)
    return super.put(key, value)
  }

  override delete (key: Key): void | Promise<void> {
    this.bytes -= this.costs.get(key.toString()) ?? 0
    this.costs.delete(key.toString())
    return super.delete(key)
  }
}
