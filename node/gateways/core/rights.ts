import { hash } from 'node:crypto'
import { matchesTopic } from '../../../protocols/broadcast/topic.ts'
import { quote } from '../../../protocols/field-path.ts'
import { matchesPattern } from '../../../protocols/names.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import type { CallerOptions, Grants } from '../interface.ts'

/** Of a session's id, and of a task's key, order and ref. */
const MAX_NAME = 256

/** Whether every topic that `wanted` matches is matched by `granted`. */
function covers (granted: string, wanted: string): boolean {
  return matchesTopic(granted, wanted) && (!wanted.endsWith('>') || granted.endsWith('>'))
}

const FITS = { call: matchesPattern, provide: matchesPattern, publish: matchesTopic, subscribe: covers, tenants: matchesPattern, join: matchesPattern }
const DEEDS = { call: 'call', provide: 'provide', publish: 'publish on', subscribe: 'subscribe to', tenants: 'reach into tenant', join: 'join as' }

/** What one authenticated caller may do, within what the gateway's agent may. */
export class Rights {
  /** `scope` tells this caller from every other, also after a restart. The holder of the gateway's own token has none, and no limits. */
  constructor (readonly name: string, readonly scope?: string, private readonly grants: Omit<CallerOptions, 'name'> = {}) {}

  get seesMetrics (): boolean {
    return this.scope === undefined || this.grants.metrics === true
  }

  allows (deed: keyof Grants, name: string): boolean {
    return this.scope === undefined || (typeof name === 'string' && this.grants[deed]?.some(pattern => FITS[deed](pattern, name)) === true)
  }

  check (deed: keyof Grants, name: string): void {
    if (!this.allows(deed, name)) {
      throw new ReachError('DENIED', `the gateway's caller "${this.name}" may not ${DEEDS[deed]} ${quote(String(name))}. Its "${deed}" list in the gateway's settings says what it may.`)
    }
  }

  /** Keeps a name that this caller chose apart from the same name chosen by another. */
  own (name: string | undefined): string | undefined {
    if (this.scope === undefined || name === undefined) { return name }
    if (typeof name !== 'string' || name === '' || name.length > MAX_NAME) {
      throw new ReachError('INVALID_INPUT', `a session, key, order or ref must be text of 1 to ${MAX_NAME} characters.`)
    }
    const scoped = `${this.scope}/${name}`
    return scoped.length > MAX_NAME ? `${this.scope}#${hash('sha256', name, 'base64url')}` : scoped
  }
}
