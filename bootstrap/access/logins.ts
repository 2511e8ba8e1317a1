import { HOUR } from '../../protocols/limits.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { PREFIX, digest } from './tokens.ts'
import type { TokenReport } from './interface.ts'
import type { TokenParts, Tokens } from './tokens.ts'

const LIVES = { code: HOUR, session: 12 * HOUR }
/** Of each kind, for one token, so that no holder can push another's out. */
const MAX_PASSES = 64

export interface Pass {
  secret: string
  /** Milliseconds since 1970. */
  expires: number
}

interface Held {
  kind: keyof typeof LIVES
  /** The token that it stands for. */
  token: string
  name: string
  expires: number
}

/** The code is in the fragment, which a browser sends to no server, and leaves out of referrers. */
export const loginLink = (url: string, code: string): string => `${url}/#login=${code}`

/**
 * A browser keeps a link in its history, so the link holds a code that works once, and buys a session. Each stands for the token that
 * asked for it, and ends with that. They are in memory alone.
 */
export class Logins {
  private readonly passes = new Map<string, Held>()

  constructor (private readonly parts: Pick<TokenParts, 'platform' | 'events'> & { tokens: Tokens }) {}

  /** Who is behind a token or a session. A code opens nothing but a session. */
  holder (secret: string): TokenReport | undefined {
    return this.parts.tokens.holder(this.find('session', secret)?.token ?? secret)
  }

  isSession (secret: string): boolean {
    return this.find('session', secret) !== undefined
  }

  /** A session gets none, or it would never end. */
  code (token: string): Pass {
    const pass = this.issue('code', token)
    if (pass === undefined) { throw new ReachError('DENIED', 'a session cannot make a login link. Use a token.') }
    return pass
  }

  /** Spends a code, or takes a token. */
  begin (secret: string): Pass | undefined {
    const code = this.find('code', secret)
    if (code !== undefined) { this.end(secret) }
    return this.issue('session', code?.token ?? secret)
  }

  end (secret: string): void {
    this.passes.delete(digest(secret))
  }

  private find (kind: Held['kind'], secret: string): Held | undefined {
    const held = this.passes.get(digest(secret))
    return held?.kind === kind && held.expires > this.parts.platform.clock.now() ? held : undefined
  }

  private issue (kind: Held['kind'], token: string): Pass | undefined {
    const { tokens, events, platform: { clock, random } } = this.parts
    const name = tokens.holder(token)?.name
    if (name === undefined) { return undefined }
    for (const [key, { expires }] of this.passes) { if (expires <= clock.now()) { this.passes.delete(key) } }
    const own = [...this.passes].filter(([, held]) => held.kind === kind && held.name === name)
    if (own.length >= MAX_PASSES) {
      this.passes.delete(own[0][0])
      events.refuse('console logins')
    }
    const [secret, expires] = [PREFIX + random.bytes(24).toString('base64url'), clock.now() + LIVES[kind]]
    this.passes.set(digest(secret), { kind, token, name, expires })
    events.emit('change', { kind: 'token', action: kind === 'code' ? 'made a login link' : 'logged in', by: `token/${name}` })
    return { secret, expires }
  }
}
