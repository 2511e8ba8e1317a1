import { openCard } from '../../protocols/card.ts'
import { waitUpTo } from '../../protocols/clock.ts'
import { EXAMINE, WHERE_IS } from '../../protocols/diagnosis.ts'
import { quote } from '../../protocols/field-path.ts'
import { DIAL_TIMEOUT } from '../../protocols/limits.ts'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import { PING } from '../../protocols/relay.ts'
import { examine } from './examination.ts'
import { Reservations } from './reservations.ts'
import { Shortcuts } from './shortcuts.ts'
import { Standing } from './standing.ts'
import type { StandingParts } from './standing.ts'
import type { Card } from '../../protocols/card.ts'
import type { Finding } from '../../protocols/diagnosis.ts'

const EXAMINATION_TIME = 5 * DIAL_TIMEOUT

export interface ReachabilityParts extends StandingParts {
  hubFailure(): Error | undefined
  /** The member's addresses have changed. Resolves once its hub knows. */
  moved(): Promise<unknown>
}

/** How an agent is reached on any network: the parts of this folder, joined up. */
export class Reachability {
  private readonly standing: Standing
  private readonly reservations: Reservations
  private readonly shortcuts: Shortcuts
  private told: Promise<unknown> = Promise.resolve()
  private examining?: Promise<Finding[]>

  constructor (private readonly parts: ReachabilityParts) {
    const { member, identity } = parts
    this.standing = new Standing(parts)
    this.reservations = new Reservations({ ...parts, standing: this.standing, moved: () => { this.told = parts.moved() } })
    this.shortcuts = new Shortcuts(parts)
    member.services.provide(EXAMINE, async (_, from) => {
      if (from.tenant !== identity.credential.tenant) { throw new ReachError('DENIED', 'an agent is examined only from its own tenant.') }
      return { findings: await this.examine() }
    })
  }

  /** Call it once the hub link has had its first try. Resolves when the agent can be called through a relay, if it needs one and one answers. */
  async start (): Promise<void> {
    const { events, platform: { clock } } = this.parts
    events.on('hub', ({ connected }) => { if (connected) { void this.reservations.renew() } })
    await waitUpTo(clock, DIAL_TIMEOUT, this.reservations.renew().then(async () => this.told))
  }

  async wrongAddresses (): Promise<string[]> {
    return this.standing.wrongAddresses()
  }

  /** Checks this agent, or else each replica of another and the path to it. */
  async diagnose (agent?: string): Promise<Finding[]> {
    const { member, identity } = this.parts
    const hub = this.parts.hub()
    if (agent === undefined || agent === member.id || hub === undefined) { return this.examine() }
    const { cards } = await member.services.request(hub, WHERE_IS, { agent })
    if (cards.length === 0) {
      const detail = `no agent of tenant "${identity.credential.tenant}" that is online is named ${quote(agent)}`
      return [{ agent, check: 'hub', status: 'fail', detail, fix: '`reach agents list` shows who is. If it should be, run `reach doctor` on its host.' }]
    }
    return (await Promise.all(cards.map(async card => this.visit(openCard(card, identity.trust))))).flat()
  }

  private async examine (): Promise<Finding[]> {
    const { parts, standing, reservations } = this
    return (this.examining ??= reservations.settled().then(async () => examine({ ...parts, standing, reservations })).finally(() => { this.examining = undefined }))
  }

  private async visit ({ id, credential: { name }, addresses }: Card): Promise<Finding[]> {
    const { member } = this.parts
    if (id === member.id) { return this.examine() }
    const about = { agent: name, check: 'path' } as const
    try {
      await member.gate.greet(await member.paths.connect(id, { at: { kind: 'agent', name, addresses } }))
      const [{ findings }] = await Promise.all([member.services.request(id, EXAMINE, null, { timeout: EXAMINATION_TIME }), this.shortcuts.tried(id)])
      await member.services.request(id, PING, null)
      const peer = member.peers().find(peer => peer.id === id)
      const trip = `${Math.round(peer?.rtt ?? 0)} ms there and back`
      return [...findings.map(finding => ({ ...finding, agent: name })), peer?.path === 'direct'
        ? { ...about, status: 'ok', detail: `direct, ${trip}` }
        : { ...about, status: 'warn', detail: `through a relay, ${trip}`, fix: 'Calls work. For a direct path, let either end listen on a port that the other can dial.' }]
    } catch (err) {
      return [{ ...about, status: 'fail', detail: messageOf(err), fix: 'Run `reach doctor` on its host.' }]
    }
  }
}
