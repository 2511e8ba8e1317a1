import { z } from 'zod'
import { checkSettings, settings } from '../node/options.ts'
import { waitUpTo } from '../protocols/clock.ts'
import { DOCUMENT, TRADE } from '../protocols/document.ts'
import { quote } from '../protocols/field-path.ts'
import { DHT_DOCUMENT, describedHub, dhtServers } from '../protocols/hubs.ts'
import { SECOND } from '../protocols/limits.ts'
import { maskText } from '../protocols/masking.ts'
import { MAX_UPHELD, joinMarks, retiredBy, retirementDocument, upholds } from '../protocols/membership/retirement.ts'
import { DEFAULT_TENANT } from '../protocols/names.ts'
import { POLICY_DOCUMENT } from '../protocols/policy.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { Editions } from './editions.ts'
import type { Actor } from './access/actor.ts'
import type { Authority } from './authority.ts'
import type { DirectoryService } from './directory-service.ts'
import type { RetiredHub, RetireOptions, RevokedMember } from './interface.ts'
import type { Press } from './press.ts'
import type { Roll } from './roll.ts'
import type { Database } from '../node/database.ts'
import type { Member } from '../node/member/member.ts'
import type { Card } from '../protocols/card.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Events } from '../protocols/events.ts'

/** How long a hub has to take the news of its own retirement, and pass it to its members, before it is cut off. */
const NOTICE = 400
const CALLS_AT_ONCE = 16

const retireOptions = settings({
  stolenSince: z.preprocess(value => typeof value === 'string' ? new Date(value) : value, z.date('must be a date')).optional(),
  rootKey: z.string('must be the text of the root key').optional()
})

export interface RetirementParts {
  clock: Clock
  events: Events
  database: Database
  authority: Authority
  actor: Actor
  roll: Roll
  member: Member
  press: Press
  service: DirectoryService
}

/** Whether a document is the network's, and so outlives the hub that wrote it. */
function isShared (name: string): boolean {
  return retiredBy(name) === undefined && describedHub(name) === undefined
}

function summary ({ id, name, tenant }: RevokedMember): RevokedMember {
  return { id, name, tenant }
}

/** Takes hubs out of the network on the root key's word, and follows when another hub has done so. */
export class Retirements {
  private readonly editions: Editions

  constructor (private readonly parts: RetirementParts) {
    this.editions = new Editions(parts.database, parts.clock)
    parts.member.documents.onChange(document => {
      const hub = retiredBy(document.name)
      parts.service.guarded(() => {
        if (hub !== undefined) { this.follow(hub) } else if (isShared(document.name) && document.name !== DHT_DOCUMENT && document.body !== undefined) { this.editions.note(document) }
      })
    })
  }

  /** Undefined if that changes nothing. */
  async retire (hub: string, given: RetireOptions): Promise<RetiredHub | undefined> {
    const { clock, authority, member, roll, service, press } = this.parts
    const { stolenSince, rootKey } = checkSettings(retireOptions, given, 'retire')
    this.check(hub, stolenSince)
    const root = authority.root.signer(rootKey)
    const since = Math.floor(stolenSince?.getTime() ?? clock.now())
    // The earliest date wins, so that a second retirement can void more, and never less.
    const edition = { name: retirementDocument(hub), counter: Number.MAX_SAFE_INTEGER - Math.max(0, since), hub: root.id }
    if (!member.documents.wants(edition)) { return undefined }

    const by = this.parts.actor.name
    const before = { members: service.directory.credentials, revoked: roll.revocations.by(hub) }
    const earlier = authority.trust.retirement(hub)
    const marks = [...roll.revocations.heardBy(since, hub), ...roll.admissions.heardBy(since, hub, MAX_UPHELD)].filter(mark => earlier === undefined || upholds(earlier, mark))
    const floors = this.floors(hub, since)
    const body = { at: earlier?.at ?? clock.now(), upheld: joinMarks(marks.slice(0, MAX_UPHELD)), floors }
    const signed = DOCUMENT.sign({ name: edition.name, counter: edition.counter, body, certificate: Buffer.alloc(0) }, root)

    // A thief gets no warning.
    if (stolenSince === undefined && service.federation.linked.includes(hub)) { await member.services.request(hub, TRADE, { have: [], documents: [signed] }, { timeout: NOTICE }).catch(() => {}) }
    const documents = floors.map(([name]) => name).filter(name => member.documents.get(name)?.hub === hub)
    const policyInDoubt = documents.includes(POLICY_DOCUMENT) && this.editions.trusted(POLICY_DOCUMENT, hub, since) === undefined
    // These first, so that a crash leaves no document that nobody passes on.
    for (const name of documents) { press.sign(name, this.trusted(name, hub, since)?.body) }
    member.documents.adopt(signed)
    this.editions.forget(hub, since)
    this.parts.events.emit('change', { kind: 'revocation', action: 'retired', by, details: { hub, stolenSince: stolenSince?.toISOString() } })
    await waitUpTo(clock, SECOND, member.trade.settled())
    return {
      id: hub,
      shutOut: before.members.filter(credential => authority.trust.isVoid(credential)).map(summary),
      reinstated: before.revoked.filter(({ id }) => !authority.trust.isRevoked(id)).map(summary),
      documents: documents.filter(name => name !== DHT_DOCUMENT),
      policyInDoubt
    }
  }

  private check (hub: string, stolenSince?: Date): void {
    const { clock, authority, roll } = this.parts
    if (hub === authority.key.id) { throw new ReachError('INVALID_INPUT', 'a hub cannot retire itself. Add another, and retire this one there.') }
    if (typeof hub !== 'string' || !roll.isHub(hub)) { throw new ReachError('INVALID_INPUT', `${quote(maskText(String(hub)))} is not the id of a hub. \`reach status\` shows them.`) }
    if (stolenSince !== undefined && stolenSince.getTime() > clock.now()) { throw new ReachError('INVALID_INPUT', `stolenSince is in the future: the hub's clock says ${new Date(clock.now()).toISOString()}.`) }
  }

  private trusted (name: string, hub: string, since: number): { body: unknown } | undefined {
    // Hubs mend the list of DHT servers by themselves, and a thief's may name anyone.
    if (name !== DHT_DOCUMENT) { return this.editions.trusted(name, hub, since) ?? this.lastResort(name) }
    const { member: { documents }, service: { directory }, authority: { trust } } = this.parts
    return { body: { servers: dhtServers(documents.get(name)).filter(({ id }) => directory.entries.has(id) && !trust.isRevoked(id)) } }
  }

  /** No policy at all allows more than any that a thief could write. The first is the likeliest to be the operator's. */
  private lastResort (name: string): { body: unknown } | undefined {
    return name === POLICY_DOCUMENT ? this.editions.first(name) ?? this.parts.member.documents.get(name) : undefined
  }

  private floors (hub: string, since: number): Array<[string, number]> {
    const { documents } = this.parts.member
    return documents.names.filter(isShared).flatMap(name => documents.get(name) ?? []).flatMap(({ name, counter, hub: author }): Array<[string, number]> => {
      if (author !== hub) { return [[name, counter]] }
      return this.trusted(name, hub, since) === undefined ? [] : [[name, counter + 1]]
    })
  }

  private follow (hub: string): void {
    const { authority: { trust }, roll, service, events, member } = this.parts
    const entries = [...service.directory.entries.values()]
    service.federation.retire(hub)
    roll.revocations.dropVoid()
    this.parts.database.durably(() => { roll.closeInvitesOf(hub) })
    for (const { card: { credential } } of entries.filter(({ card }) => trust.isVoid(card.credential))) { service.expel(credential, 'root key') }
    events.emit('member', { id: hub, name: 'hub', tenant: DEFAULT_TENANT, state: 'revoked' })
    if (trust.isRevoked(member.id)) { return }
    const stranded = entries.filter(entry => entry.hub === hub && !trust.isVoid(entry.card.credential)).map(({ card }) => card).values()
    for (let caller = 0; caller < CALLS_AT_ONCE; caller++) { void this.callOn(stranded, hub) }
  }

  /** A stolen hub will not tell its members. A greeting does, since both ends then level their documents. */
  private async callOn (cards: Iterable<Card>, hub: string): Promise<void> {
    const { member, service } = this.parts
    for (const { id, addresses } of cards) {
      if (member.stopped.aborted) { return }
      if (service.directory.entries.get(id)?.hub !== hub) { continue }
      await member.paths.connect(id, { at: { kind: 'agent', name: id, addresses } }).then(async connection => member.gate.greet(connection)).catch(() => {})
    }
  }
}
