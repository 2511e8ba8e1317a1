import { CATALOG_CHANGED, MAX_CATALOGS } from '../../protocols/catalog.ts'
import { quote } from '../../protocols/field-path.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { ROUTING_DOCUMENT, Vocabulary, routingRules } from '../../protocols/routing-rules.ts'
import { CatalogCopy } from './catalog-copy.ts'
import { Intents } from './intents.ts'
import { listCapabilities } from './listing.ts'
import { Matcher, joinNaming } from './matcher.ts'
import { DEFAULT_THRESHOLDS, verdictOn } from './thresholds.ts'
import type { AskingSettings } from './asking.ts'
import type { CatalogParts } from './catalog-copy.ts'
import type { CapabilityInfo, IntentRoute, Match, Thresholds } from './interface.ts'
import type { Naming } from './naming.ts'
import type { Document } from '../../protocols/document.ts'

export interface AskerParts extends CatalogParts {
  settings: AskingSettings
}

interface Question {
  tenant?: string
  signal: AbortSignal
  thresholds?: Thresholds
  fallback?: string | false
  /** The capability whose handler asks. */
  serving?: string
}

type Plan = { matches: Match[] } & ({ action: 'call' | 'fallback', capability: string, error?: undefined } | { action: 'refuse', error: ReachError })

/** One tenant's catalog, and its index. */
interface Desk {
  copy: CatalogCopy
  intents: Intents
  /** The copy's version that the index has. */
  indexed?: number
  users: number
}

function shown (matches: Match[]): string {
  return matches.slice(0, 3).map(({ capability, confidence }) => `"${capability}" (${(Math.floor(confidence * 100) / 100).toFixed(2)})`).join(', ')
}

/** Matches intents with the catalogs of the tenants that this agent asks in, and decides where each goes. */
export class Asker {
  /** Least recently used first. */
  private readonly desks = new Map<string, Desk>()
  private naming: Naming
  private vocabulary = new Vocabulary()

  constructor (private readonly parts: AskerParts) {
    const { member, events, settings: { aliases, synonyms } } = parts
    member.stopped.throwIfAborted()
    this.naming = { aliases, synonyms }
    void new Matcher(this.naming)
    member.documents.follow(ROUTING_DOCUMENT, document => { this.adopt(document) })
    member.services.provideToHubs(CATALOG_CHANGED, ({ tenant }) => {
      this.desks.get(tenant)?.copy.outdate()
    })
    events.on('hub', ({ connected }) => { if (connected) { this.desks.forEach(({ copy }) => { copy.outdate() }) } })
    member.stopped.addEventListener('abort', () => { this.desks.forEach((_, tenant) => { this.close(tenant) }) })
  }

  /** An unsure match is made again if the catalog proves to have changed. Where a call depends on it, that is always checked. */
  async match (text: string, { tenant, signal, thresholds = this.parts.settings.thresholds }: Question, check: 'glance' | 'refresh' = 'glance'): Promise<Match[]> {
    return this.at(tenant, async desk => {
      const matches = await this.index(desk).match(text, { signal })
      if (verdictOn(matches, thresholds).action === 'call') { return matches }
      const { indexed } = desk
      await desk.copy[check]()
      return desk.copy.version === indexed && desk.indexed === indexed ? matches : this.index(desk).match(text, { signal })
    })
  }

  /** Throws if nothing is to be called. */
  async route (text: string, question: Question): Promise<IntentRoute & { candidates: Match[] }> {
    const { identity, events } = this.parts
    const { tenant = identity.credential.tenant } = question
    const plan = await this.explain(text, question)
    const { matches, action } = plan
    const confidence = matches.at(0)?.confidence ?? 0
    events.emit('intent', { tenant, action, best: matches.at(0)?.capability, confidence })
    if (plan.action === 'refuse') { throw plan.error }
    return { capability: plan.capability, confidence, isFallback: action === 'fallback', candidates: matches }
  }

  async explain (text: string, question: Question): Promise<Plan> {
    const { settings, identity } = this.parts
    const { thresholds = settings.thresholds ?? DEFAULT_THRESHOLDS, fallback = settings.fallback ?? false, tenant = identity.credential.tenant } = question
    // The fallback takes an input of its own, so it is never a guess.
    const matches = (await this.match(text, question, 'refresh')).filter(({ capability }) => capability !== fallback || text === fallback)
    const verdict = verdictOn(matches, thresholds)
    if (verdict.action === 'call') { return { matches, action: 'call', capability: verdict.capability } }
    // A fallback that asked itself would never end.
    if (verdict.action === 'fallback' && fallback !== false && fallback !== question.serving) { return { matches, action: 'fallback', capability: fallback } }
    const details = { tenant, candidates: matches }
    const nearest = matches.filter(({ confidence }) => confidence >= 0.01)
    const error = verdict.action === 'fallback'
      ? new ReachError('LOW_CONFIDENCE', `${quote(text)} may mean ${shown(nearest)}, but a call needs a confidence of ${thresholds.call}. Call one by name, or give it an alias or an example.`, { details })
      : new ReachError('NO_PROVIDER', `nothing in tenant "${tenant}" does ${quote(text)}. ${nearest.length === 0 ? '' : `Nearest: ${shown(nearest)}. `}\`reach capabilities list\` shows what is provided.`, { details })
    return { matches, action: 'refuse', error }
  }

  async confirm (text: string, capability: string, tenant?: string): Promise<void> {
    return this.at(tenant, async desk => {
      if (!this.index(desk).offers(capability)) { await desk.copy.refresh() }
      this.index(desk).confirm(text, capability)
    })
  }

  async list (tenant?: string): Promise<CapabilityInfo[]> {
    return this.at(tenant, async ({ copy }) => {
      await copy.detail()
      await copy.glance()
      return listCapabilities(copy.entries.filter(({ name }) => this.vocabulary.allows(name)))
    })
  }

  private async at<T> (given: string | undefined, work: (desk: Desk) => Promise<T>): Promise<T> {
    const tenant = given ?? this.parts.identity.credential.tenant
    this.parts.member.stopped.throwIfAborted()
    const desk = this.desks.get(tenant) ?? this.open(tenant)
    this.desks.delete(tenant)
    this.desks.set(tenant, desk)
    desk.users++
    try {
      await desk.copy.ready()
      return await work(desk)
    } finally {
      desk.users--
    }
  }

  private index (desk: Desk): Intents {
    if (desk.indexed !== desk.copy.version) { desk.intents.setCatalog(desk.copy.entries.filter(({ name }) => this.vocabulary.allows(name))) }
    desk.indexed = desk.copy.version
    return desk.intents
  }

  private open (tenant: string): Desk {
    const { clock, events, settings } = this.parts
    if (this.desks.size >= MAX_CATALOGS) {
      events.refuse('catalogs')
      const [idle] = [...this.desks].find(([, { users }]) => users === 0) ?? []
      if (idle === undefined) { throw new ReachError('OVERLOADED', `an agent matches intents in at most ${MAX_CATALOGS} tenants at once.`) }
      this.close(idle)
    }
    const intents = new Intents(clock, { ...settings, ...this.naming, onDegraded: ({ part, reason, message }) => { events.emit('intent:degraded', { part, reason, message }) } })
    return { copy: new CatalogCopy(this.parts, tenant), intents, users: 0 }
  }

  private close (tenant: string): void {
    this.desks.get(tenant)?.copy.stop()
    this.desks.get(tenant)?.intents.stop()
    this.desks.delete(tenant)
  }

  private adopt (document: Document): void {
    const shared = routingRules(document)
    this.vocabulary = new Vocabulary(shared.vocabulary)
    try {
      const naming = joinNaming(this.parts.settings, shared)
      void new Matcher(naming)
      this.naming = naming
    } catch (err) {
      this.parts.events.emit('warning', { code: 'INVALID_CONFIG', message: `the network's new aliases and synonyms do not go with this agent's own, and are not used: ${messageOf(err)}` })
    }
    for (const desk of this.desks.values()) {
      desk.intents.setNaming(this.naming)
      desk.indexed = undefined
    }
  }
}
