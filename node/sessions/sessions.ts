import { hash } from 'node:crypto'
import { z } from 'zod'
import { MAX_ADDRESSES } from '../../protocols/address.ts'
import { SECOND } from '../../protocols/limits.ts'
import { peerId } from '../../protocols/names.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { CHOSE, READ, SESSION_IDLE, WRITE, ownership, sessionId } from '../../protocols/session.ts'
import { BoundedMap } from '../bounded-map.ts'
import { checkSettings } from '../options.ts'
import { SessionHandle } from './handle.ts'
import { Keeper, MAX_SESSIONS } from './keeper.ts'
import { Owners } from './owners.ts'
import { Place } from './place.ts'
import type { Session, SessionRef } from './interface.ts'
import type { PlaceParts } from './place.ts'
import type { Events } from '../../protocols/events.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { Ownership } from '../../protocols/session.ts'
import type { Identity } from '../identity/identity.ts'
import type { Member } from '../member/member.ts'
import type { Whereabouts } from '../paths/ways.ts'
import type { Platform } from '../platform/platform.ts'

/** Listing an agent's addresses costs more than a call. */
const ADDRESSES_LIFE = 5 * SECOND

const sessionRef = z.object({ id: sessionId, owner: peerId.optional(), pass: ownership.shape.pass })

export const sessionSetting = z.custom<string | SessionRef>(given => (typeof given === 'string' ? sessionId : sessionRef).safeParse(given).success, 'must be a session, or its id, of 1 to 256 characters')

export interface SessionsParts {
  platform: Platform
  events: Events
  identity: Identity
  member: Member
  hub(): string | undefined
}

/** Says which session a name stands for, and answers for those that this agent owns. */
export class Sessions {
  private readonly shared: PlaceParts
  /** Other agents' sessions that this one has taken part in. */
  private readonly joined = new BoundedMap<string, { place: Place, at: number }>(MAX_SESSIONS)
  private secret?: string
  private listed = { addresses: [] as string[], at: -Infinity }

  constructor (private readonly parts: SessionsParts) {
    const { platform: { clock }, events, identity, member, hub } = parts
    const keeper = new Keeper(identity.database, clock, events)
    const tenant = (): string => identity.credential.tenant
    this.shared = { self: { id: member.id, name: identity.name }, keeper, owners: new Owners({ member, trust: identity.trust, hub }), turns: new Map(), tenant, addresses: () => this.addresses(), passTo: id => this.passTo(id), hasRules: () => member.policy.current.hasRules(tenant()) }
    const admitted = ({ session, pass }: { session: string, pass?: string }, from: Credential): Keeper => {
      const isOfTenant = from.kind === 'agent' && from.tenant === tenant()
      if (isOfTenant && this.opens(session, pass)) { return keeper }
      events.refuse(isOfTenant ? 'policy' : 'tenant', from.id)
      throw new ReachError('DENIED', isOfTenant ? 'in a tenant with rules, a session is open only to the agents that were called in it, or given its toJSON().' : 'a session is closed to other tenants.')
    }
    member.services.provide(READ, (request, from) => admitted(request, from).read(request))
    member.services.provide(WRITE, async (request, from) => admitted(request, from).write(request, from))
    member.services.provide(CHOSE, (request, from) => { admitted(request, from).chose(request) })
  }

  /** `agent.session`. */
  open (given: unknown = this.parts.platform.random.bytes(16).toString('hex')): Session {
    return new SessionHandle(this.named(checkSettings(sessionSetting, given, 'session')))
  }

  /** The session of a call that is being made: the one that it names, or else that of the call that is being served. */
  choose (given: string | SessionRef | undefined, inherited: Place | undefined): Place | undefined {
    return given === undefined || given === inherited?.id ? inherited : this.named(given)
  }

  /** The session of a call that has arrived. Another tenant's word on who owns it would open this tenant's sessions to it. */
  arrived (id: string, owner: Ownership | undefined, caller: Pick<Credential, 'tenant'>): Place {
    const isBelieved = caller.tenant === this.shared.tenant() && (owner?.id !== this.shared.self.id || this.opens(id, owner.pass))
    const place = new Place(this.shared, id, isBelieved ? owner : undefined)
    if (place.owner !== undefined && place.owner !== this.shared.self.id) { this.joined.set(id, { place, at: this.parts.platform.clock.monotonic() }) }
    return place
  }

  locate (peer: string): Whereabouts | undefined {
    return this.shared.owners.locate(peer)
  }

  stop (): void {
    this.shared.keeper.stop()
  }

  private named (given: string | SessionRef): Place {
    const { shared } = this
    const at = (id: string, owner: string | undefined, pass?: string): Place => new Place(shared, id, owner === undefined ? undefined : { id: owner, at: [], homes: [], pass })
    if (typeof given !== 'string') {
      const known = SessionHandle.placeOf(given) ?? this.joined.get(given.id)?.place
      // A handle may come from another agent in this process, which must not act for this one.
      return known?.isAt(shared) === true && known.owner === given.owner && (given.pass ?? known.pass) === known.pass ? known : at(given.id, given.owner, given.pass ?? SessionHandle.placeOf(given)?.pass)
    }
    const joined = this.joined.get(given)
    const isJoined = joined !== undefined && this.parts.platform.clock.monotonic() - joined.at < SESSION_IDLE && shared.keeper.find(given) === undefined
    return isJoined ? joined.place : at(given, shared.self.id)
  }

  /** Ids such as `user-42` can be guessed, and under rules a member reaches only what it was granted. */
  private opens (id: string, pass: string | undefined): boolean {
    return !this.shared.hasRules() || pass === this.passTo(id)
  }

  /** Ed25519 signs alike every time, so a pass outlives a restart with nothing stored. */
  private passTo (id: string): string {
    this.secret ??= this.parts.identity.key.sign(Buffer.from('agent-reach/session-pass/1')).toString('base64url')
    return hash('sha256', this.secret + id, 'base64url').slice(0, 22)
  }

  private addresses (): string[] {
    const now = this.parts.platform.clock.monotonic()
    if (now - this.listed.at > ADDRESSES_LIFE) { this.listed = { addresses: this.parts.member.addresses.slice(-MAX_ADDRESSES), at: now } }
    return this.listed.addresses
  }
}
