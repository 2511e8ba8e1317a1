import { multiaddr } from '@multiformats/multiaddr'
import { within } from '../../protocols/clock.ts'
import { DIAL_TIMEOUT, HOUR, MINUTE, SECOND } from '../../protocols/limits.ts'
import { renewalTime } from '../../protocols/membership/credential.ts'
import { messageOf } from '../../protocols/reach-error.ts'
import { SURVEY } from '../../protocols/relay.ts'
import { describeAddress, isLoopbackAddress, isLoopbackHost } from '../stack/addresses.ts'
import { askMirror } from '../stack/mirror.ts'
import { mirrorsOf } from './puncher.ts'
import type { Reservations } from './reservations.ts'
import type { Standing, StandingParts } from './standing.ts'
import type { Finding } from '../../protocols/diagnosis.ts'

type Verdict = Pick<Finding, 'status' | 'detail' | 'fix'>

export interface ExaminationParts extends StandingParts {
  standing: Standing
  reservations: Reservations
  /** Why no hub is joined. */
  hubFailure(): Error | undefined
}

const ok = (detail: string): Verdict => ({ status: 'ok', detail })
const warn = (detail: string, fix: string): Verdict => ({ status: 'warn', detail, fix })
const fail = (detail: string, fix: string): Verdict => ({ status: 'fail', detail, fix })
const list = (addresses: string[]): string => addresses.map(address => describeAddress(multiaddr(address))).join(', ')

function hubLink ({ member, identity, hubFailure }: ExaminationParts, hub?: string): Verdict {
  const connection = hub === undefined ? undefined : member.paths.best(hub)
  if (connection === undefined) { return fail(hubFailure()?.message ?? 'no hub is joined', 'Start a hub, or open its port to this host. Until then no credential is renewed.') }
  const detail = `joined at ${describeAddress(connection.remoteAddr)}, ${Math.round(member.peers().find(({ id }) => id === hub)?.rtt ?? 0)} ms away`
  const isShutIn = identity.hubs.some(({ id, addresses }) => id === hub && addresses.every(address => isLoopbackAddress(multiaddr(address))))
  return ok(isShutIn ? `${detail}; its addresses are all loopback, so no other host can join` : detail)
}

function credential ({ identity: { credential, trust }, platform }: ExaminationParts): Verdict {
  const until = new Date(credential.expires).toISOString()
  if (trust.isVoid(credential)) { return fail('it was revoked', 'Join again with a new invite and an empty data folder.') }
  if (trust.hasExpired(credential)) { return fail(`it expired at ${until}`, 'Bring a hub back, which renews it, and check this host\'s clock.') }
  if (platform.clock.now() > renewalTime(credential) + HOUR) { return warn(`its renewal is overdue, and it expires at ${until}`, 'Bring a hub back before then.') }
  return ok(`tenant "${credential.tenant}", good until ${until}`)
}

async function clock ({ member, platform: { clock } }: ExaminationParts, hub: string): Promise<Verdict> {
  const askedAt = clock.now()
  const { now } = await member.services.request(hub, SURVEY, null)
  const ahead = (askedAt + clock.now()) / 2 - now
  const detail = `${(Math.abs(ahead) / SECOND).toFixed(1)} s ${ahead < 0 ? 'behind' : 'ahead of'} the hub's`
  return Math.abs(ahead) < MINUTE ? ok(detail) : warn(detail, 'Run NTP on both hosts. Calls bear any gap, but invites and credentials expire by the wall clock.')
}

async function addresses ({ member, standing, isAnnounced }: ExaminationParts, hub: string): Promise<Verdict> {
  const own = member.ownAddresses
  if (own.length === 0) { return ok('it listens nowhere, so callers come through a relay') }
  const reached = await standing.checkAddresses(hub)
  const failed = own.filter(address => !reached.includes(address))
  if (isAnnounced && failed.length > 0) { return fail(`it announces ${list(failed)}, where the hub cannot reach it`, 'Correct its announce setting, or open and forward the port.') }
  return ok(reached.length > 0 ? `the hub reached it at ${list(reached)}` : `the hub cannot dial it at ${list(own)}, so callers from outside start through a relay`)
}

function relays ({ standing, reservations: { held } }: ExaminationParts): Verdict {
  if (!standing.needsRelay) { return ok('none is needed, with the whole network on one host') }
  if (held.length === 0) { return fail('it holds no reservation, so only callers that can dial it reach it', 'Start a hub or `reach relay` that this host can reach.') }
  return ok(`reserved at ${held.map(({ addresses }) => list(addresses.slice(-1))).join(' and ')}`)
}

async function nat ({ member, platform: { network, clock } }: ExaminationParts): Promise<Verdict> {
  const mirrors = mirrorsOf(member).sort((a, b) => Number(isLoopbackHost(a.host)) - Number(isLoopbackHost(b.host)))
  if (mirrors.length === 0) { return ok('unknown, and it does not punch: it reaches no hub or relay over bare TCP and IPv4') }
  return within(clock, DIAL_TIMEOUT, member.stopped, async signal => {
    const { local, mapped } = await askMirror(network, mirrors[0], 0, signal)
    if (mapped.host === local.host) { return ok(`none between it and the hub, which sees it at ${mapped.host}`) }
    if (mapped.port === local.port) { return ok(`a cone at ${mapped.host}, which can be punched`) }
    const other = mirrors.find(({ host, port }) => !isLoopbackHost(host) && (host !== mirrors[0].host || port !== mirrors[0].port))
    if (other === undefined) { return ok(`one at ${mapped.host} that changes ports; a second hub or relay would show whether it is symmetric`) }
    return (await askMirror(network, other, local.port, signal)).mapped.port === mapped.port
      ? ok(`a cone at ${mapped.host} that changes ports, which can be punched`)
      : warn(`symmetric, at ${mapped.host}: calls with agents behind other NATs stay on a relay`, 'For a direct path, forward a port to it and announce that.')
  })
}

/** An agent's checks of itself. Those that need a hub are left out while it has none. */
export async function examine (parts: ExaminationParts): Promise<Finding[]> {
  const hub = parts.hub()
  const checks: Array<[Finding['check'], () => Verdict | Promise<Verdict> | undefined]> = [
    ['hub', () => hubLink(parts, hub)],
    ['credential', () => credential(parts)],
    ['clock', () => hub === undefined ? undefined : clock(parts, hub)],
    ['addresses', () => hub === undefined ? undefined : addresses(parts, hub)],
    ['relays', () => relays(parts)],
    ['nat', async () => nat(parts)]
  ]
  const findings = await Promise.all(checks.map(async ([check, run]) => {
    const verdict = await Promise.resolve().then(run).catch(err => warn(`could not be checked: ${messageOf(err)}`, 'Try again.'))
    return verdict === undefined ? [] : [{ agent: parts.identity.name, check, ...verdict }]
  }))
  return findings.flat()
}
