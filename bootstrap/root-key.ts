import { networkOf } from '../protocols/membership/credential.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { SEED_BYTES, SigningKey } from '../protocols/signing.ts'
import type { RootKeys } from './interface.ts'
import type { Database } from '../node/database.ts'

const PREFIX = 'reachroot1_'
export const ROOT_SETTING = 'root'

/** The key that adds and retires hubs. A hub may hold it, and needs it for nothing else. No error repeats its text. */
export class RootKey implements RootKeys {
  readonly #database: Database
  readonly #network: string

  constructor (database: Database, network: string) {
    this.#database = database
    this.#network = network
  }

  get isHeld (): boolean {
    return this.#database.setting(ROOT_SETTING) !== undefined
  }

  /** The key that `text` holds, or else the hub's own copy. */
  signer (text?: string): SigningKey {
    return new SigningKey(text === undefined ? this.#held() : this.#read(text))
  }

  export (): string {
    return PREFIX + this.#held().toString('base64url')
  }

  import (text: string): void {
    const seed = this.#read(text)
    this.#database.durably(() => { this.#database.set(ROOT_SETTING, seed) })
  }

  remove (text: string): void {
    this.#read(text)
    this.#database.erase(ROOT_SETTING)
  }

  #held (): Buffer {
    const seed = this.#database.setting(ROOT_SETTING)
    if (seed === undefined) {
      throw new ReachError('DENIED', 'this hub does not hold the network\'s root key, which alone adds and retires hubs. Bring it here with `reach root import FILE`; `reach root export FILE` gets it from the hub that has it.')
    }
    return seed
  }

  #read (given: unknown): Buffer {
    const text = typeof given === 'string' ? given.replace(/[\s"']/g, '') : ''
    if (!text.startsWith(PREFIX)) { throw new ReachError('INVALID_INPUT', `that is not a root key: one starts with "${PREFIX}". \`reach root export FILE\` writes it.`) }
    const seed = Buffer.from(text.slice(PREFIX.length), 'base64url')
    if (seed.length !== SEED_BYTES || networkOf(new SigningKey(seed).id) !== this.#network) {
      throw new ReachError('INVALID_INPUT', `that is not the root key of the network ${this.#network}: it is another's, mistyped or cut short.`)
    }
    return seed
  }
}
