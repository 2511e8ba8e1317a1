import { z } from 'zod'
import { toJson } from '../../node/json.ts'
import { checkSettings, settings } from '../../node/options.ts'
import { toFailure } from '../../protocols/failure.ts'
import { MINUTE, MiB } from '../../protocols/limits.ts'
import { DEFAULT_TENANT, capabilityName, plainName } from '../../protocols/names.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { impliedRoot, writeTraceparent } from '../../protocols/trace.ts'
import { CONSOLE_NAME, TRIAL_TIMEOUT } from './terms.ts'
import type { Trial } from './terms.ts'
import type { Agent } from '../../node/interface.ts'
import type { Platform } from '../../node/platform/platform.ts'
import type { Events } from '../../protocols/events.ts'
import type { Hub, InviteOptions } from '../interface.ts'

const MAX_RUNNING = 8
/** No fewer than may run, so that the one that makes room is idle. */
const MAX_CALLERS = MAX_RUNNING
const MAX_RESULT = MiB

const trialRequest = settings({
  input: z.unknown().optional(),
  tenant: plainName.default(DEFAULT_TENANT),
  to: z.string().optional(),
  timeout: z.number().int().positive().max(5 * MINUTE).default(TRIAL_TIMEOUT)
})

interface Caller {
  joining: Promise<Agent>
  id?: string
  running: number
}

export interface TrialParts {
  hub: Hub
  platform: Platform
  events: Events
  inviteBeside(options: InviteOptions): string
}

/**
 * Makes an operator's calls. A hub's own key may ask agents anything, and another agent's would lend its rights, so each
 * tenant gets an ordinary member that has no role and provides nothing. Its calls meet the policy as anybody's do.
 */
export class Trials {
  /** By tenant, the least lately used first. */
  private readonly callers = new Map<string, Caller>()
  private running = 0

  constructor (private readonly parts: TrialParts) {
    parts.events.on('member', ({ state, id, tenant }) => {
      if (state === 'revoked' && this.callers.get(tenant)?.id === id) { void this.dismiss(tenant) }
    })
  }

  /** Throws if the call was not tried. Its own failure is part of the outcome, so as not to pass for the API's. */
  async call (capability: string, given: unknown, signal: AbortSignal): Promise<Trial> {
    checkSettings(capabilityName, capability, 'the capability')
    const { tenant, ...request } = checkSettings(trialRequest, given, 'call')
    if (this.running >= MAX_RUNNING) {
      this.parts.events.refuse('console calls')
      throw new ReachError('OVERLOADED', `the hub is already making ${MAX_RUNNING} calls for operators. Wait for one to end, or use \`reach call\`.`)
    }
    const caller = this.callerOf(tenant)
    this.running++
    caller.running++
    try {
      return await this.make(await caller.joining, capability, request, signal)
    } finally {
      this.running--
      caller.running--
    }
  }

  async stop (): Promise<void> {
    await Promise.all([...this.callers.keys()].map(async tenant => this.dismiss(tenant)))
  }

  private async make (agent: Agent, capability: string, { input, ...options }: Omit<z.output<typeof trialRequest>, 'tenant'>, signal: AbortSignal): Promise<Trial> {
    const { platform: { clock, random }, events } = this.parts
    const root = { ...impliedRoot(random.bytes(16).toString('hex')), sampled: true }
    const trial: Omit<Trial, 'ms'> = { values: [], traceId: root.traceId }
    const startedAt = clock.monotonic()
    let size = 0
    try {
      const stream = agent.stream(capability, input, { ...options, signal, traceparent: writeTraceparent(root), onProvider: ({ id, name }) => { trial.provider = { id, name } } })
      for await (const value of stream) {
        if ((size += Buffer.byteLength(toJson(value))) > MAX_RESULT) {
          events.refuse('console result')
          throw new ReachError('TOO_LARGE', 'the call ran, but its result is over 1 MiB, which is more than the hub passes on. Use `reach call`.')
        }
        trial.values.push(value)
      }
    } catch (err) {
      const { code, message } = toFailure(err, 'UNAVAILABLE')
      trial.error = { code, message }
    }
    return { ...trial, ms: clock.monotonic() - startedAt }
  }

  private callerOf (tenant: string): Caller {
    const caller = this.callers.get(tenant) ?? this.join(tenant)
    this.callers.delete(tenant)
    const idle = [...this.callers].find(([, { running }]) => running === 0)
    if (this.callers.size >= MAX_CALLERS && idle !== undefined) { void this.dismiss(idle[0]) }
    this.callers.set(tenant, caller)
    return caller
  }

  private join (tenant: string): Caller {
    const { hub, platform, inviteBeside } = this.parts
    // A mistyped tenant would otherwise come to exist.
    if (!hub.agents().some(agent => agent.tenant === tenant)) { throw new ReachError('NO_PROVIDER', `the tenant "${tenant}" has no agent.`) }
    const invite = inviteBeside({ name: CONSOLE_NAME, tenant, provide: false, uses: 1, ttl: MINUTE })
    // Most hubs make no call, and so never load an agent.
    const joining = import('../../node/start-agent.ts').then(async ({ startAgent }) => startAgent({ name: CONSOLE_NAME, invite, listen: [], dataDir: false }, platform))
    const caller: Caller = { joining, running: 0 }
    caller.joining.then(({ id }) => { caller.id = id }, () => { this.callers.delete(tenant) })
    return caller
  }

  private async dismiss (tenant: string): Promise<void> {
    const caller = this.callers.get(tenant)
    this.callers.delete(tenant)
    // A failure to join was told to whoever asked for the call.
    await caller?.joining.then(async agent => agent.stop({ grace: 0 }), () => {})
  }
}
