import { SECOND } from '../../protocols/limits.ts'
import { COLLECT, DEPOSIT, RECALL, openLetter, writeLetter } from '../../protocols/mailbox.ts'
import { ReachError, codeOf, messageOf } from '../../protocols/reach-error.ts'
import { POST } from '../../protocols/task.ts'
import { digest } from './digest.ts'
import type { Events } from '../../protocols/events.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { Post } from '../../protocols/task.ts'
import type { Identity } from '../identity/identity.ts'
import type { Member } from '../member/member.ts'
import type { RequestOptions } from '../member/services.ts'
import type { Platform } from '../platform/platform.ts'

const REQUEST: RequestOptions = { timeout: 30 * SECOND, priority: 'normal' }
const REMEMBERED_LETTERS = 16_384

/** Whether an error proves that the other end stored nothing of a message. */
export function surelyUnsent (err: unknown): boolean {
  return ['UNREACHABLE', 'UNAVAILABLE', 'OVERLOADED', 'DENIED', 'VERSION_MISMATCH', 'INVALID_CONFIG'].includes(String(codeOf(err)))
}

export interface CourierParts {
  platform: Platform
  events: Events
  member: Member
  identity: Identity
  /** The hub that this agent is joined to. */
  hub(): string | undefined
  /** Resolves once all of it is stored. */
  receive(post: Post, from: Credential, byMail: boolean): Promise<void>
}

/** Carries offers and reports: straight to the other agent, or as letters through a hub. */
export class Courier {
  /** The hubs that are being collected from, and whether each has rung again meanwhile. */
  private readonly collecting = new Map<string, boolean>()
  /** A letter that is played again does no harm, even after a restart. This lets an operator see that it happens. */
  private readonly opened = new Set<string>()

  constructor (private readonly parts: CourierParts) {}

  get hub (): string | undefined {
    return this.parts.hub()
  }

  async send (peer: string, post: Partial<Post>): Promise<void> {
    await this.parts.member.services.request(peer, POST, post, REQUEST)
  }

  async mail (to: string, letters: Array<{ slot: string, post: Post }>, hub = this.hub): Promise<void> {
    const { member, identity, platform: { clock, random } } = this.parts
    if (hub === undefined) { throw new ReachError('UNREACHABLE', 'no hub is there to hold a letter.') }
    const sealed = letters.map(({ slot, post }) => ({ slot, sealed: writeLetter({ to, at: clock.now(), post }, identity, random) }))
    await member.services.request(hub, DEPOSIT, { to, letters: sealed }, REQUEST)
  }

  /** Resolves to the slots whose letters the recipient will never see. */
  async recall (to: string, letters: Array<{ slot: string, deposits: number }>, hub: string): Promise<string[]> {
    return this.parts.member.services.request(hub, RECALL, { to, letters }, REQUEST)
  }

  /** Empties this agent's mailbox at a hub. If that fails, the hub rings again. */
  async collect (hub: string): Promise<void> {
    const { member, events } = this.parts
    const isCollecting = this.collecting.has(hub)
    this.collecting.set(hub, isCollecting)
    if (isCollecting) { return }
    try {
      for (let done: number[] = []; ;) {
        this.collecting.set(hub, false)
        const letters = await member.services.request(hub, COLLECT, { done }, REQUEST)
        if (letters.length === 0 && this.collecting.get(hub) === false) { return }
        await Promise.all(letters.map(async ({ sealed }) => this.open(sealed, hub)))
        done = letters.map(({ number }) => number)
      }
    } catch (err) {
      if (codeOf(err) !== 'STOPPED') { events.emit('warning', { code: 'UNAVAILABLE', message: `letters are waiting at a hub, and will be collected later: ${messageOf(err)}` }) }
    } finally {
      this.collecting.delete(hub)
    }
  }

  private async open (sealed: Buffer, hub: string): Promise<void> {
    const { identity, events, platform, receive } = this.parts
    const name = digest(sealed)
    let letter
    try {
      letter = openLetter(sealed, identity, platform.clock.now())
    } catch {
      events.refuse('letter', hub)
      return
    }
    if (this.opened.has(name)) {
      events.refuse('repeated letter', hub)
      return
    }
    if (this.opened.size === REMEMBERED_LETTERS) { this.opened.clear() }
    this.opened.add(name)
    await receive(letter.post, letter.from, true).catch(err => {
      // A letter that can never be taken must not hold up those behind it.
      if (codeOf(err) === 'DENIED' || codeOf(err) === 'INVALID_CONFIG') { return }
      this.opened.delete(name)
      throw err
    })
  }
}
