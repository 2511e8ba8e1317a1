import { SECOND } from '../protocols/limits.ts'
import { ROUTING_DOCUMENT, Vocabulary, routingRules } from '../protocols/routing-rules.ts'
import { lazy } from './lazy.ts'
import { LookAlikes } from './look-alikes.ts'
import type { DirectoryService } from './directory-service.ts'
import type { NameGroup, Routing } from './interface.ts'
import type { Press } from './press.ts'
import type { Member } from '../node/member/member.ts'
import type { Storage } from '../node/platform/storage.ts'
import type { Clock, Timer } from '../protocols/clock.ts'
import type { Events } from '../protocols/events.ts'

/** The changes of this long are reviewed together. */
const REVIEW_DELAY = SECOND

export interface RoutingDeskParts {
  clock: Clock
  events: Events
  member: Member
  service: DirectoryService
  press: Press
}

/** From a path or a parsed object. */
export function loadRouting (given: unknown, storage: Storage): Routing {
  const { checkRouting, readRoutingFile } = lazy('./routing-file.js')
  return typeof given === 'string' ? readRoutingFile(given, storage) : checkRouting(given)
}

/** The network's routing file at a hub: it publishes it, holds the directory to its vocabulary, and reports names that need a look. */
export class RoutingDesk {
  private lookAlikes?: LookAlikes
  private reported = new Set<string>()
  private timer?: Timer
  private stopped = false

  constructor (private readonly parts: RoutingDeskParts) {
    const { member, service: { directory, catalogs }, clock } = parts
    catalogs.onChange = () => { if (!this.stopped) { this.timer ??= clock.after(REVIEW_DELAY, () => { this.review() }) } }
    member.documents.follow(ROUTING_DOCUMENT, document => {
      directory.catalog.vocabulary = new Vocabulary(routingRules(document).vocabulary)
      this.lookAlikes = undefined
      catalogs.changedForAll()
    })
  }

  get current (): Routing {
    return structuredClone(routingRules(this.parts.member.documents.get(ROUTING_DOCUMENT))) as Routing
  }

  async publish (routing: Routing): Promise<void> {
    await this.parts.press.publish(ROUTING_DOCUMENT, routing)
  }

  names (): { lookAlikes: NameGroup[], outsideVocabulary: NameGroup[] } {
    const { catalog } = this.parts.service.directory
    const provided = catalog.provided()
    const outsideVocabulary = [...provided].map(([tenant, names]) => ({ tenant, names: names.filter(name => !catalog.vocabulary.allows(name)).sort() })).filter(({ names }) => names.length > 0)
    if (!catalog.vocabulary.isOpen || [...provided.values()].every(names => names.length < 2)) { return { lookAlikes: [], outsideVocabulary } }
    this.lookAlikes ??= new LookAlikes(this.current.synonyms)
    return { lookAlikes: this.lookAlikes.group(provided), outsideVocabulary }
  }

  stop (): void {
    this.stopped = true
    this.timer?.cancel()
  }

  /** Each finding is reported once, for as long as it stands. */
  private review (): void {
    const { events, service: { directory } } = this.parts
    const { lookAlikes, outsideVocabulary } = this.names()
    const before = this.reported
    const isNew = (...finding: string[]): boolean => {
      this.reported.add(finding.join(' '))
      return !before.has(finding.join(' '))
    }
    this.reported = new Set()
    this.timer = undefined
    for (const group of lookAlikes.filter(({ tenant, names }) => isNew(tenant, ...names))) { events.emit('look-alike', group) }
    for (const { tenant, names } of outsideVocabulary) {
      for (const name of names.filter(name => isNew(tenant, name))) {
        events.refuse('vocabulary')
        events.emit('warning', { code: 'INVALID_CONFIG', message: `a capability in tenant "${tenant}" is not listed: ${directory.catalog.vocabulary.objection(name)}` })
      }
    }
  }
}
