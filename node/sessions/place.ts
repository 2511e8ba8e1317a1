import { ReachError } from '../../protocols/reach-error.ts'
import { CHOSE, MAX_HOMES, READ, WRITE } from '../../protocols/session.ts'
import type { Keeper } from './keeper.ts'
import type { Owners } from './owners.ts'
import type { Ownership, StoredEvent, Write } from '../../protocols/session.ts'
import type { Home } from '../routing/affinity.ts'
import type { z } from 'zod'

export interface PlaceParts {
  self: { id: string, name: string }
  keeper: Keeper
  owners: Owners
  /** The last update of each key that this agent has under way. */
  turns: Map<string, Promise<unknown>>
  tenant(): string
  addresses(): string[]
  passTo(session: string): string
  hasRules(): boolean
}

/** One session, and where it is kept: here, at another agent, or, with no `ownership`, in another tenant. */
export class Place {
  constructor (private readonly parts: PlaceParts, readonly id: string, private readonly ownership: Ownership | undefined) {}

  get owner (): string | undefined {
    return this.ownership?.id
  }

  /** What another agent needs, beside the id and the owner, to be let in. */
  get pass (): string | undefined {
    if (!this.parts.hasRules()) { return undefined }
    return this.isOwn ? this.parts.passTo(this.id) : this.ownership?.pass
  }

  isAt (parts: PlaceParts): boolean {
    return parts === this.parts
  }

  /** What a call to a provider of `tenant` carries. Another tenant learns only the id. */
  carried (tenant: string | undefined): Ownership | undefined {
    const { self, keeper, addresses, passTo } = this.parts
    const ownership = this.isOwn ? { id: self.id, at: addresses(), homes: [...keeper.use(this.id).homes], pass: passTo(this.id) } : this.ownership
    return this.isAbroad(tenant) ? undefined : ownership
  }

  /** The session's provider of a capability, and a way to tell the owner of a new one. */
  home (capability: string, tenant: string | undefined): Home | undefined {
    const { ownership, id: session, parts: { keeper, owners } } = this
    if (ownership === undefined || this.isAbroad(tenant)) { return undefined }
    const known = (): string | undefined => this.isOwn ? keeper.find(session)?.homes.get(capability) : ownership.homes.find(([name]) => name === capability)?.[1]
    const chosen = (provider: string): void => {
      const choice = { session, capability, provider, was: known() }
      if (provider === choice.was) { return }
      if (this.isOwn) { return keeper.chose(choice) }
      ownership.homes = [...ownership.homes.filter(([name]) => name !== capability), [capability, provider] as [string, string]].slice(-MAX_HOMES)
      // A call does not wait for its session's owner, or fail with it.
      owners.request(ownership, CHOSE, { ...choice, pass: ownership.pass }).catch(() => {})
    }
    return { provider: known(), chosen }
  }

  async read (query: { from?: number, key?: string }): Promise<StoredEvent[]> {
    const request = { ...query, session: this.id, pass: this.ownership?.pass }
    return this.isOwn ? this.parts.keeper.read(request) : this.parts.owners.request(this.open(), READ, request)
  }

  async write (event: Omit<Write, 'session'>): Promise<z.output<typeof WRITE.reply>> {
    const request = { ...event, session: this.id, pass: this.ownership?.pass }
    return this.isOwn ? this.parts.keeper.write(request, this.parts.self) : this.parts.owners.request(this.open(), WRITE, request)
  }

  /** One agent's updates of a key take turns, or a thousand at once would each be tried a thousand times. */
  async inTurn<Result> (key: string, work: () => Promise<Result>): Promise<Result> {
    const { turns } = this.parts
    const name = JSON.stringify([this.owner, this.id, key])
    const turn = (turns.get(name) ?? Promise.resolve()).then(work, work)
    turns.set(name, turn)
    return turn.finally(() => { if (turns.get(name) === turn) { turns.delete(name) } })
  }

  private get isOwn (): boolean {
    return this.owner === this.parts.self.id
  }

  private isAbroad (tenant: string | undefined): boolean {
    return tenant !== undefined && tenant !== this.parts.tenant()
  }

  private open (): Ownership {
    if (this.ownership === undefined) { throw new ReachError('DENIED', 'this session came with a call from another tenant, or from a member that has no part in it, and is closed. Pass what is needed in the input.') }
    return this.ownership
  }
}
