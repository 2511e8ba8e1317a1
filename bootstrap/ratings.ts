import { z } from 'zod'
import { isCallable } from '../protocols/catalog.ts'
import { quote } from '../protocols/field-path.ts'
import { DAY } from '../protocols/limits.ts'
import { ReachError } from '../protocols/reach-error.ts'
import type { Directory, Entry } from './directory.ts'
import type { Journal } from './journal.ts'
import type { Database } from '../node/database.ts'
import type { Clock } from '../protocols/clock.ts'
import type { Events } from '../protocols/events.ts'
import type { Credential } from '../protocols/membership/credential.ts'
import type { Trust } from '../protocols/membership/trust.ts'
import type { RATE, Rating, Vote } from '../protocols/ratings.ts'

const VOTE_LIFE = 30 * DAY
/** For one provider's capability. Past this, the oldest vote goes. */
const MAX_RATERS = 256
const MAX_VOTES = 1_000_000
/** How far a new score moves its member's vote. */
const GAIN = 0.3

export const VOTES_TABLE = `CREATE TABLE votes (provider TEXT NOT NULL, capability TEXT NOT NULL, rater TEXT NOT NULL, key TEXT NOT NULL, score REAL NOT NULL, at REAL NOT NULL,
  PRIMARY KEY (provider, capability, rater)) STRICT`

const row = z.object({ rater: z.string(), key: z.string(), score: z.number(), at: z.number() })
const subject = z.object({ provider: z.string(), capability: z.string() })

type Subject = z.output<typeof subject>

export interface RatingsParts {
  database: Database
  journal: Journal
  directory: Directory
  trust: Trust
  clock: Clock
  events: Events
  changed(entry: Entry): void
}

function median (sorted: number[]): number {
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2
}

/** Each member has one vote on a provider's capability, however often it rates and however many replicas it has, and the median stands. */
export class Ratings {
  private readonly byProvider = new Map<string, Map<string, Rating>>()
  private size = 0

  constructor (private readonly parts: RatingsParts) {
    this.review()
  }

  of (provider: string): Rating[] | undefined {
    const ratings = this.byProvider.get(provider)
    return ratings === undefined ? undefined : [...ratings.values()]
  }

  rate (rated: z.output<typeof RATE.request>, from: Credential): void {
    const { directory, clock, events } = this.parts
    const card = directory.entries.get(rated.provider)?.card
    if (card === undefined || !isCallable(card, rated.capability, from, directory.catalog.policy)) {
      throw new ReachError('NO_PROVIDER', `${rated.provider} does not provide ${quote(rated.capability)} to this agent, so it cannot be rated.`)
    }
    if (card.credential.tenant === from.tenant && card.credential.name === from.name) { throw new ReachError('DENIED', `"${from.name}" cannot rate itself or its replicas.`) }
    const rater = `${from.tenant}/${from.name}`
    const before = this.votes(rated).find(vote => vote.rater === rater)
    if (before === undefined && this.size >= MAX_VOTES) {
      events.refuse('ratings', from.id)
      throw new ReachError('OVERLOADED', `the hub holds ${MAX_VOTES} ratings, and takes no new one until some expire.`)
    }
    const score = before === undefined ? rated.score : before.score + GAIN * (rated.score - before.score)
    this.merge({ ...rated, kind: 'vote', rater, by: from.id, score, at: Math.max(clock.now(), (before?.at ?? 0) + 1) })
  }

  merge (vote: Vote): void {
    const { database, journal, clock, events } = this.parts
    const votes = this.votes(vote)
    const before = votes.find(({ rater }) => rater === vote.rater)
    const oldest = before === undefined && votes.length >= MAX_RATERS ? votes.reduce((a, b) => a.at <= b.at ? a : b) : undefined
    if (vote.at <= ((before ?? oldest)?.at ?? clock.now() - VOTE_LIFE)) { return }
    if (oldest !== undefined) {
      events.refuse('raters', oldest.key)
      this.remove(vote, oldest.rater)
    }
    database.run('INSERT OR REPLACE INTO votes VALUES (?, ?, ?, ?, ?, ?)', vote.provider, vote.capability, vote.rater, vote.by, vote.score, vote.at)
    journal.note(journalSubject(vote, vote.rater), vote)
    this.size += Number(before === undefined)
    this.sum(vote)
  }

  /** Drops the votes that are old, or whose member was revoked. */
  review (): void {
    const { database, trust, clock } = this.parts
    this.size = database.all(z.object({ size: z.number() }), 'SELECT count(*) AS size FROM votes')[0].size
    for (const rated of database.all(subject, 'SELECT DISTINCT provider, capability FROM votes')) {
      for (const { rater, key, at } of this.votes(rated)) {
        if (at < clock.now() - VOTE_LIFE || trust.isRevoked(key)) { this.remove(rated, rater) }
      }
      this.sum(rated)
    }
  }

  private votes ({ provider, capability }: Subject): Array<z.output<typeof row>> {
    return this.parts.database.all(row, 'SELECT rater, key, score, at FROM votes WHERE provider = ? AND capability = ? ORDER BY score', provider, capability)
  }

  private remove (rated: Subject, rater: string): void {
    this.parts.database.run('DELETE FROM votes WHERE provider = ? AND capability = ? AND rater = ?', rated.provider, rated.capability, rater)
    this.parts.database.run('DELETE FROM journal WHERE kind = ? AND subject = ?', 'vote', journalSubject(rated, rater))
    this.size--
  }

  /** Rounded, so that watchers hear only of a change that matters. */
  private sum ({ provider, capability }: Subject): void {
    const scores = this.votes({ provider, capability }).filter(({ key }) => !this.parts.trust.isRevoked(key)).map(({ score }) => score)
    const ratings = this.byProvider.get(provider) ?? new Map<string, Rating>()
    const [before, after] = [ratings.get(capability), scores.length === 0 ? undefined : { capability, score: Math.round(10 * median(scores)) / 10, raters: scores.length }]
    if (before?.score === after?.score && before?.raters === after?.raters) { return }
    if (after === undefined) { ratings.delete(capability) } else { ratings.set(capability, after) }
    if (ratings.size === 0) { this.byProvider.delete(provider) } else { this.byProvider.set(provider, ratings) }
    const entry = this.parts.directory.entries.get(provider)
    if (entry !== undefined) { this.parts.changed(entry) }
  }
}

function journalSubject ({ provider, capability }: Subject, rater: string): string {
  return `${provider} ${capability} ${rater}`
}
