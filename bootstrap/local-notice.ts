import { localHubPath } from '../node/identity/local-hub.ts'
import { messageOf } from '../protocols/reach-error.ts'
import type { HubParts } from './hub-parts.ts'
import type { LocalHub } from '../node/identity/local-hub.ts'
import type { HubAddress } from '../protocols/membership/invite.ts'

/** What a hub leaves under `REACH_HOME` for the agents and commands beside it. Its invite is the same across restarts, until it is closed. */
export class LocalNotice {
  /** The token in the notice that stands. */
  private token?: string
  private readonly stopListening: () => void

  constructor (private readonly parts: HubParts, private readonly url: string | undefined, private readonly hubs: () => HubAddress[]) {
    let isDue = false
    this.refresh()
    // A revocation is told within its transaction, which must end first, and may be one of thousands.
    const stop = parts.events.on('change', ({ action }) => {
      if (action !== 'revoked' || isDue) { return }
      isDue = true
      queueMicrotask(() => {
        if (isDue) { this.refresh() }
        isDue = false
      })
    })
    this.stopListening = () => {
      stop()
      isDue = false
    }
  }

  remove (): void {
    const { member, platform: { storage } } = this.parts
    this.stopListening()
    if (this.token !== undefined) { storage.remove(localHubPath(storage, member.id)) }
  }

  private refresh (): void {
    const { database, invites, tokens, actor, authority, member, events, httpCert, platform: { storage } } = this.parts
    try {
      const before = database.setting('local invite')?.toString()
      const id = before === undefined || invites.isClosed(before) ? invites.newId() : before
      if (id === before && this.token === tokens.owner) { return }
      database.set('local invite', Buffer.from(id))
      const invite = actor.as('hub', () => invites.make({ ttl: 'never' }, this.hubs(), id))
      const notice: LocalHub = { version: 1, network: authority.trust.network, pid: process.pid, invite, url: this.url, cert: httpCert, token: tokens.owner }
      storage.write(localHubPath(storage, member.id), JSON.stringify(notice))
      this.token = notice.token
    } catch (err) {
      events.emit('warning', { code: 'INVALID_CONFIG', message: `agents and commands on this host will need an invite and a token, since REACH_HOME cannot be written: ${messageOf(err)}` })
    }
  }
}
