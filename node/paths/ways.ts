import { multiaddr } from '@multiformats/multiaddr'
import { ReachError, codeOf, messageOf } from '../../protocols/reach-error.ts'
import { describeAddress, isDialable, isLoopbackAddress, splitCircuit, toEndpoint, withoutPeerId } from '../stack/addresses.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { Trust } from '../../protocols/membership/trust.ts'
import type { Multiaddr } from '@multiformats/multiaddr'

export interface Whereabouts {
  kind: Credential['kind']
  name: string
  addresses: string[]
}

/** One way to a peer: an address of its own, or a relay. `key` names it from one dial to the next. */
export type Way = { key: string } & ({ address: Multiaddr, relay?: undefined } | { relay: string, at: string[] })

/** A peer's own addresses that make sense from a host with the addresses `own`. */
export function directWays ({ kind, addresses }: Whereabouts, own: Set<string>): Way[] {
  const dialable = addresses.map(address => withoutPeerId(multiaddr(address))).filter(isDialable)
  // A peer's loopback address is ours only if the peer is on this host.
  const outward = dialable.filter(address => !isLoopbackAddress(address))
  const sameHost = outward.length === 0 || kind === 'hub' || outward.some(address => own.has(toEndpoint(address).host))
  return (sameHost ? dialable : outward).map(address => ({ key: address.toString(), address }))
}

export function relayedWays ({ addresses }: Whereabouts): Way[] {
  const relays = new Map<string, string[]>()
  for (const { relay, at } of addresses.flatMap(address => splitCircuit(address) ?? [])) { relays.set(relay, [...relays.get(relay) ?? [], at]) }
  return [...relays].map(([relay, at]) => ({ key: relay, relay, at }))
}

/** What worked last comes first. Then addresses and relays take turns, so that a relay never waits behind many dead addresses. */
export function inOrder (direct: Way[], relayed: Way[], worked?: string): Way[] {
  const ways = Array.from({ length: Math.max(direct.length, relayed.length) }, (_, index) => [direct.at(index) ?? [], relayed.at(index) ?? []].flat()).flat()
  return ways.sort((a, b) => Number(b.key === worked) - Number(a.key === worked))
}

export function labelOf ({ kind, name }: Whereabouts): string {
  return kind === 'agent' ? `"${name}"` : `the ${kind}`
}

export function adviceFor ({ kind, addresses }: Whereabouts): string {
  if (kind === 'agent') { return 'Is it running, and can it reach a hub or a relay? `reach doctor` checks the path.' }
  const advice = `Is \`reach ${kind}\` running there, and is the port open?`
  const dialable = addresses.map(address => multiaddr(address)).filter(isDialable)
  return dialable.length > 0 && dialable.every(isLoopbackAddress)
    ? `${advice} A loopback address reaches only this host: if the ${kind} is on another, give it a --listen or --announce address that this host can dial, and use a new invite.`
    : advice
}

/** Nothing listens there, or another peer does. */
function isRefusal (err: unknown): boolean {
  return codeOf(err) === 'ECONNREFUSED' || /does not match expected remote identity|Expected remote peer/.test(messageOf(err))
}

function isAbsence (err: unknown): boolean {
  return messageOf(err).endsWith('NO_RESERVATION')
}

function explain (way: Way, err: unknown): string {
  if (way.relay !== undefined) {
    return `through the relay at ${describeAddress(multiaddr(way.at[0]))} ${isAbsence(err) ? 'is not connected' : `failed (${messageOf(err).split('. ')[0]})`}`
  }
  const at = `at ${describeAddress(way.address)}`
  if (codeOf(err) === 'ECONNREFUSED') { return `${at} refused the connection` }
  return `${at} ${isRefusal(err) ? 'is now another peer' : `failed (${messageOf(err)})`}`
}

/** The refusal of a relay in good standing that will not carry this member, because the member was revoked. */
export function ownRevocation (ways: Way[], errors: unknown[], trust: Trust): ReachError | undefined {
  return errors.find((err, index): err is ReachError => {
    const { relay } = ways[index]
    return relay !== undefined && !trust.isRevoked(relay) && err instanceof ReachError && err.details.reason === 'revoked'
  })
}

/**
 * A closed port shows that a peer with a relay is gone only if that port worked before, since it may be announced wrongly.
 * A relay that has lost the peer is weaker proof, and one that is down is none.
 */
export function unreachable (peer: Whereabouts, ways: Way[], errors: unknown[], worked?: string): ReachError {
  const refusing = ways.filter((way, index) => way.relay === undefined && isRefusal(errors[index]))
  const refused = refusing.some(({ key }) => key === worked) || (ways.length > 0 && refusing.length === ways.length)
  const what = ways.length === 0 ? 'has no address that can be dialled from here' : ways.map((way, index) => explain(way, errors[index])).join(', and ')
  return new ReachError('UNREACHABLE', `${labelOf(peer)} ${what}. ${adviceFor(peer)}`, { details: { refused, absent: errors.some(isAbsence) }, cause: errors[0] })
}
