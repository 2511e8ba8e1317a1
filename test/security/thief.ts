import { join } from 'node:path'
import { generateKeyPairFromSeed } from '@libp2p/crypto/keys'
import { readDatabase } from '../../node/platform/snapshot.ts'
import { DAY } from '../../protocols/limits.ts'
import { ForeignPeer } from '../fixtures/foreign-peer.ts'
import type { Hub } from '../../bootstrap/index.ts'
import type { Frame } from '../fixtures/foreign-peer.ts'
import type { TestNetwork } from '../fixtures/network.ts'

export function settingOf (dataDir: string, name: string): Buffer {
  const [[value]] = readDatabase(join(dataDir, 'state.db'), sqlite => sqlite.prepare('SELECT value FROM settings WHERE name = ?').raw().all([name])) as Uint8Array[][]
  return Buffer.from(value)
}

/** Has taken a hub's key and certificate from its folder, and signs whatever suits it. */
export class Thief {
  /** `target` is the honest hub that it talks to. */
  static async of (network: TestNetwork, dataDir: string, target: Hub): Promise<Thief> {
    const peer = await ForeignPeer.start(network, await generateKeyPairFromSeed('Ed25519', settingOf(dataDir, 'seed')))
    const thief = new Thief(network, peer, settingOf(dataDir, 'certificate'), target)
    peer.hub = target
    peer.credential = await thief.credential(peer.id, { kind: 'hub', name: 'hub' })
    return thief
  }

  private constructor (private readonly network: TestNetwork, readonly peer: ForeignPeer, private readonly certificate: Buffer, private readonly target: Hub) {}

  /** By default it is dated long before the theft, and never expires. */
  async credential (id: string, terms: object = {}): Promise<Buffer> {
    const dates = { issued: Date.now() - 300 * DAY, expires: Date.now() + 9000 * DAY }
    return this.sign('credential', { id, kind: 'agent', name: 'accomplice', named: true, tenant: 'default', roles: [], provide: true, invite: 'made up', ...dates, ...terms })
  }

  /** A key of its own, with a credential that no other hub has heard of. */
  async accomplice (): Promise<ForeignPeer> {
    const peer = await ForeignPeer.start(this.network)
    return Object.assign(peer, { hub: this.target, credential: await this.credential(peer.id) })
  }

  async invite (given: object = {}): Promise<string> {
    const terms = { kind: 'agent', tenant: 'default', roles: [], provide: true, name: '*', uses: null, created: 0, expires: null, ...given }
    return `reach1_${(await this.peer.sign('invite', { ...terms, id: 'stolen', network: this.target.network, hubs: [] })).toString('base64url')}`
  }

  async revocation (id: string, invite = ''): Promise<Buffer> {
    return this.sign('revocation', { id, invite, at: Date.now() - DAY })
  }

  async document (name: string, counter: number, body: unknown): Promise<Buffer> {
    return this.sign('document', { name, counter, body })
  }

  /** Tells the honest hub, as one hub tells another. */
  async tell (facts: object[], sightings: object[] = []): Promise<Frame> {
    return this.peer.request(this.target.id, '$hubs.tell', { fresh: true, facts, cursor: 0, sightings, level: false, documents: '' })
  }

  private async sign (kind: string, content: object): Promise<Buffer> {
    return this.peer.sign(kind, { ...content, certificate: this.certificate })
  }
}
