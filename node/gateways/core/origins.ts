import { isIP } from 'node:net'
import { quote } from '../../../protocols/field-path.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import type { Events } from '../../../protocols/events.ts'

const HOST = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d{1,5})?$/
const LOOPBACK = /^(?:localhost|127(?:\.\d{1,3}){3}|::1)$/

export interface OriginRules {
  /** Where the gateway listens. */
  host: string
  hosts: string[]
  origins: string[]
  publicUrl?: string
}

/** Keeps web pages out: those of another origin, and those whose own name has been pointed at this machine. */
export class Origins {
  private readonly names: Set<string>
  private readonly takesAddresses: boolean
  /** A client sends the same one every time. */
  private lastGood?: string

  constructor (private readonly rules: OriginRules, private readonly events: Events) {
    this.names = new Set([rules.host, ...rules.hosts, ...rules.publicUrl === undefined ? [] : [new URL(rules.publicUrl).hostname]].map(name => name.toLowerCase()))
    this.takesAddresses = !LOOPBACK.test(rules.host)
  }

  checkHost (host = ''): string {
    if (host === this.lastGood) { return host }
    const [, address, name = address ?? ''] = HOST.exec(host.toLowerCase()) ?? []
    if (LOOPBACK.test(name) || this.names.has(name) || (this.takesAddresses && isIP(name) !== 0)) { return (this.lastGood = host) }
    this.events.refuse('gateway host')
    throw new ReachError('DENIED', `the gateway does not answer to the host ${quote(host)}. If that is its name, add it to "hosts" in its settings.`)
  }

  /** `base` is the gateway's own URL. */
  checkOrigin (origin: string, base: string): void {
    if (this.rules.origins.includes(origin) || origin === new URL(base).origin) { return }
    this.events.refuse('gateway origin')
    throw new ReachError('DENIED', `pages from ${quote(origin)} may not use the gateway. To let them, add that to "origins" in its settings.`)
  }
}
