import { SESSION_IDLE } from '../../protocols/session.ts'
import { BoundedMap } from '../bounded-map.ts'
import type { Candidate } from './candidate.ts'
import type { Judge, Standing } from './rotation.ts'
import type { Clock } from '../../protocols/clock.ts'
import type { Interest } from '../../protocols/directory.ts'
import type { Events } from '../../protocols/events.ts'

const MAX_SESSIONS = 65_536

/** What a session's owner knows of its provider of one capability. */
export interface Home {
  provider: string | undefined
  chosen(provider: string): void
}

interface Pin {
  provider: string
  usedAt: number
}

/** FNV-1a. Every caller must compute the same, so this and `draw` are part of the protocol. */
export function hashText (text: string): number {
  let hash = 0x811c9dc5
  for (let index = 0; index < text.length; index++) { hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193) }
  return hash
}

/** Between 0 and 1, by the finaliser of MurmurHash3. */
function draw (session: number, provider: number): number {
  let hash = session ^ provider
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b)
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35)
  return (((hash ^ (hash >>> 16)) >>> 0) + 0.5) / 2 ** 32
}

/** Weighted rendezvous hashing: callers that know the same providers agree, and one that leaves moves only its own sessions. */
export function homeOf (session: string, candidates: Candidate[], judge: Judge, now: number): Candidate | undefined {
  const hash = hashText(session)
  const among = (wanted: Standing): Candidate | undefined => {
    let home: Candidate | undefined
    let best = 0
    for (const candidate of candidates) {
      const drawn = draw(hash, candidate.hash)
      // This bounds the score from above, and spares most of the logarithms.
      if (candidate.weight <= best * (1 - drawn)) { continue }
      const score = candidate.weight / -Math.log(drawn)
      if (score > best && judge.standing(candidate, now) === wanted) {
        home = candidate
        best = score
      }
    }
    return home
  }
  return among('ready') ?? among('troubled')
}

/** Where this caller's live sessions are, so that a provider that joins takes none of them. */
export class Pins {
  private readonly pins: BoundedMap<string, Pin>

  constructor (private readonly clock: Clock, events: Events) {
    this.pins = new BoundedMap(MAX_SESSIONS, pin => { if (this.isLive(pin)) { events.refuse('pinned sessions') } })
  }

  get (interest: Interest, session: string): string | undefined {
    const pin = this.pins.get(keyOf(interest, session))
    return pin !== undefined && this.isLive(pin) ? pin.provider : undefined
  }

  set (interest: Interest, session: string, provider: string): void {
    this.pins.set(keyOf(interest, session), { provider, usedAt: this.clock.monotonic() })
  }

  private isLive ({ usedAt }: Pin): boolean {
    return this.clock.monotonic() - usedAt < SESSION_IDLE
  }
}

function keyOf ({ tenant, capability }: Interest, session: string): string {
  return `${tenant}/${capability}/${session}`
}
