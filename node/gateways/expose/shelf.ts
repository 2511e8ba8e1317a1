import { UNCLAIMED } from '../../../protocols/claim.ts'
import { quote } from '../../../protocols/field-path.ts'
import { CAPABILITY_NAME, CAPABILITY_RULE, matchesPattern } from '../../../protocols/names.ts'
import { ReachError, messageOf } from '../../../protocols/reach-error.ts'
import { SchemaCompiler } from '../../providing/schema.ts'
import { offeringOf } from './handler.ts'
import { upstreamInput } from './input-schema.ts'
import { Marks, digest } from './marks.ts'
import type { Offering } from './handler.ts'
import type { ExposeOptions } from './interface.ts'
import type { Secrets } from './secrets.ts'
import type { Operation } from './upstream.ts'
import type { Agent, Claim, Provided } from '../../interface.ts'

const SHOWN = 20
const OTHER_WAYS = ' Or leave the name out with --only. If they are replicas, give both the same --server-id.'

export interface ShelfParts {
  agent: Agent
  settings: ExposeOptions
  secrets: Secrets
  /** A call has started. It returns what to call when that has ended. */
  begin(): () => void
  /** A name was lost to an older claim. */
  lost(): void
}

interface Stocked {
  offering: Offering
  /** Of what is published. */
  digest: string
  provided?: Provided
}

function listed (names: string[]): string {
  return names.length === 0 ? 'nothing' : names.slice(0, SHOWN).join(', ') + (names.length > SHOWN ? ' and more' : '')
}

/** Keeps an agent's capabilities level with an upstream's list. The names stay claimed while the upstream is down. */
export class Shelf {
  private readonly stocked = new Map<string, Stocked>()
  private readonly schemas = new SchemaCompiler()
  private readonly claim: Claim
  private readonly marks: Marks
  private claimed = new Set<string>()
  private claimedWith = ''

  constructor (private readonly parts: ShelfParts) {
    this.marks = new Marks('serverId' in parts.settings ? parts.settings.serverId : undefined)
    this.claim = parts.agent.claim(({ details }) => {
      for (const name of details.taken as string[]) { this.claimed.delete(name) }
      parts.lost()
    })
  }

  get names (): string[] {
    return [...this.stocked.keys()].sort()
  }

  /** Resolves to why anything was left out. The first time, a name that is taken or a setting that fits nothing is thrown. */
  async level (identity: unknown, operations: Operation[], isFirst: boolean): Promise<string[]> {
    const problems: string[] = []
    const wanted = this.choose(operations, problems)
    if (isFirst) { this.checkSettings(operations, wanted) }
    await this.claimNames(wanted, this.marks.of(identity, operations), isFirst ? undefined : problems)
    const failures = await Promise.all([...new Set([...this.stocked.keys(), ...wanted.keys()])].map(async name => this.stock(name, wanted.get(name)).then(() => [], err => [{ name, err }])))
    for (const { name, err } of failures.flat()) {
      if (isFirst && this.stocked.size === 0) { throw err }
      problems.push(`"${name}" is left out: ${messageOf(err)}`)
    }
    return problems
  }

  async withdraw (): Promise<void> {
    await Promise.all([...this.stocked.keys()].map(async name => this.stock(name, undefined)))
  }

  async release (): Promise<void> {
    await this.claim.remove([...this.claimed])
  }

  private choose (operations: Operation[], problems: string[]): Map<string, Operation> {
    const { prefix = '', only = ['*'] } = this.parts.settings as { prefix?: string, only?: string[] }
    const wanted = new Map<string, Operation>()
    for (const operation of operations.filter(({ name }) => only.some(pattern => matchesPattern(pattern, name)))) {
      const name = prefix + operation.name.replace(/[^\p{L}\p{M}\p{N}._:-]/gu, '_')
      if (!CAPABILITY_NAME.test(name) || wanted.has(name)) {
        problems.push(`${quote(operation.name)} is left out: its name ${wanted.has(name) ? 'is used twice' : CAPABILITY_RULE}.`)
      } else {
        wanted.set(name, operation)
      }
    }
    return wanted
  }

  private checkSettings (operations: Operation[], wanted: Map<string, Operation>): void {
    const { settings } = this.parts
    const names = operations.map(({ name }) => name)
    const unmet = ('only' in settings ? settings.only : undefined)?.find(pattern => !names.some(name => matchesPattern(pattern, name)))
    if (unmet !== undefined) { throw new ReachError('INVALID_CONFIG', `only: the upstream has no ${quote(unmet)}. It has ${listed(names)}.`) }
    const idle = settings.adapters?.find(({ capability }) => !wanted.has(capability))
    if (idle !== undefined) { throw new ReachError('INVALID_CONFIG', `adapters: "${idle.capability}" is not among the capabilities, which are ${listed([...wanted.keys()])}.`) }
  }

  /** Takes what another server holds out of `wanted`, or with no `problems` to add it to, throws. */
  private async claimNames (wanted: Map<string, Operation>, marks: string[], problems?: string[]): Promise<void> {
    await this.claim.remove([...this.claimed].filter(name => !wanted.has(name) && this.claimed.delete(name)))
    while (this.claimedWith !== marks.join() || this.claimed.size < wanted.size) {
      try {
        await this.claim.add([...wanted.keys()], marks)
        this.claimed = new Set(wanted.keys())
        this.claimedWith = marks.join()
      } catch (err) {
        this.claimedWith = ''
        const taken = (err as Partial<ReachError>).details?.taken as string[] | undefined
        const advice = `Two different servers must not pass for replicas: give this one a prefix, as in "--prefix docs.".${marks[0] === UNCLAIMED ? '' : OTHER_WAYS}`
        const error = taken === undefined ? err : new ReachError('INVALID_CONFIG', `${messageOf(err)} ${advice}`, { details: { taken } })
        if (problems === undefined) { throw error }
        const refused = taken ?? [...wanted.keys()].filter(name => !this.claimed.has(name))
        if (refused.length === 0) { throw error }
        problems.push(messageOf(error))
        for (const name of refused) {
          wanted.delete(name)
          this.claimed.delete(name)
        }
      }
    }
  }

  private async stock (name: string, operation: Operation | undefined): Promise<void> {
    const { agent, settings, secrets, begin } = this.parts
    const before = this.stocked.get(name)
    const next: Stocked | undefined = operation && { offering: offeringOf(name, operation, settings, secrets), digest: 'http' in settings ? '' : digest(operation.options) }
    if (before !== undefined && before.digest === next?.digest) {
      before.offering = next.offering
      return
    }
    this.stocked.delete(name)
    // Not awaited before the new one is provided, so that a changed tool is never missing for as long as a hub takes to answer.
    const withdrawn = before?.provided?.withdraw()
    try {
      if (next === undefined) { return }
      const { options } = next.offering
      const input = options.input === undefined || 'http' in settings ? options.input : await upstreamInput(secrets.hide(options.input as Record<string, unknown>), name, this.schemas)
      next.provided = await agent.provide(name, { ...options, input }, async (given, ctx) => next.offering.handle(given, ctx, begin()))
      this.stocked.set(name, next)
    } finally {
      await withdrawn
    }
  }
}
