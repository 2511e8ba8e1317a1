import { otherKeys, signCard } from '../../protocols/card.ts'
import { KiB, MAX_CAPABILITIES, MAX_CARD_BYTES, MiB } from '../../protocols/limits.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { decode, encode, pack } from '../../protocols/value/codec.ts'
import type { Capability, Card } from '../../protocols/card.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Identity } from '../identity/identity.ts'

/** Room for the credential, the addresses, the tenants and the signature. */
const CARD_OVERHEAD = 128 * KiB

/** The parts of a card that are replaced whole. */
export type Extras = Pick<Card, 'topics' | 'claims'>

/** What this agent says of itself. It is signed only when it has changed, and somebody asks. */
export class OwnCard {
  private readonly capabilities = new Map<string, { capability: Capability, size: number }>()
  private bytes = 0
  private extras: Extras = {}
  private extraBytes = 0
  private seq = 0
  private signed?: Card

  constructor (private readonly identity: Identity, private readonly clock: Clock, private readonly addresses: () => string[], private readonly allowedTenants: string[]) {}

  get current (): Card {
    if (this.signed !== undefined) { return this.signed }
    // The clock carries the sequence across restarts. If it went back, the hub says so.
    this.seq = Math.max(this.seq + 1, Math.floor(this.clock.now()))
    this.signed = signCard({
      seq: this.seq,
      credential: this.identity.credential,
      addresses: this.addresses(),
      capabilities: new Map([...this.capabilities].map(([name, { capability }]) => [name, capability])),
      ...this.extras,
      allowedTenants: this.allowedTenants
    }, this.identity.key)
    return this.signed
  }

  get names (): string[] {
    return [...this.capabilities.keys(), ...otherKeys(this.extras)]
  }

  add (described: Capability): void {
    if (this.capabilities.size >= MAX_CAPABILITIES) {
      throw new ReachError('TOO_LARGE', `an agent provides at most ${MAX_CAPABILITIES} capabilities, so "${described.name}" does not fit. Split it into several agents.`)
    }
    const present = Object.fromEntries(Object.entries(described).filter(([, value]) => value !== undefined))
    // Wrapped as it will be on the card, so that what passes here can be signed there.
    const encoded = encode({ capabilities: [present] }, { name: 'card', invalid: 'INVALID_CONFIG', maxBytes: MAX_CARD_BYTES })
    if (this.bytes + encoded.length > MAX_CARD_BYTES - CARD_OVERHEAD) {
      throw new ReachError('TOO_LARGE', `with "${described.name}", the agent's card would pass the limit of ${MAX_CARD_BYTES / MiB} MiB. Shorten its descriptions and schemas, or split it into several agents.`)
    }
    // A copy, so that a later change to the user's objects changes no signed card.
    this.capabilities.set(described.name, { capability: (decode(encoded) as { capabilities: Capability[] }).capabilities[0], size: encoded.length })
    this.bytes += encoded.length
    this.touch()
  }

  /** Returns whether that changed the card. */
  markUnwell (name: string, isUnwell: boolean): boolean {
    const held = this.capabilities.get(name)
    if (held === undefined || (held.capability.unwell === true) === isUnwell) { return false }
    const { unwell, ...capability } = held.capability
    held.capability = isUnwell ? { ...capability, unwell: true } : capability
    this.touch()
    return true
  }

  remove (name: string): void {
    this.bytes -= this.capabilities.get(name)?.size ?? 0
    this.capabilities.delete(name)
    this.touch()
  }

  set (change: Extras): void {
    const extras = { ...this.extras, ...change }
    const { length } = pack(extras)
    if (this.bytes - this.extraBytes + length > MAX_CARD_BYTES - CARD_OVERHEAD) {
      throw new ReachError('TOO_LARGE', `with its ${Object.keys(change)[0]}, the agent's card would pass the limit of ${MAX_CARD_BYTES / MiB} MiB. Split it into several agents.`)
    }
    this.bytes += length - this.extraBytes
    this.extraBytes = length
    this.extras = extras
    this.touch()
  }

  /** Something on the card has changed. `above` is a sequence number that the next must pass. */
  touch (above = 0): void {
    this.seq = Math.max(this.seq, above)
    this.signed = undefined
  }
}
