import { localHub, localHubs } from '../node/identity/local-hub.ts'
import { systemPlatform } from '../node/platform/system.ts'
import { within } from '../protocols/clock.ts'
import { SECOND } from '../protocols/limits.ts'
import { ReachError, codeOf, isErrorCode, messageOf } from '../protocols/reach-error.ts'
import type { Settings } from './settings/schema.ts'
import type { LocalHub } from '../node/identity/local-hub.ts'

const PATIENCE = 15 * SECOND

/** The hub's admin API, under `/api/v1`. A refusal is thrown as the hub's own error. */
export class HubClient {
  constructor (readonly url: string, private readonly token: string, private readonly signal: AbortSignal) {}

  async get<Reply> (path: string, query: Record<string, string | undefined> = {}): Promise<Reply> {
    const search = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => value === undefined ? [] : [[name, value]]))
    return this.request(`${path}?${search.toString()}`, {})
  }

  async post<Reply> (path: string, body: object): Promise<Reply> {
    return this.request(path, { method: 'POST', body: JSON.stringify(body) })
  }

  private async request<Reply> (path: string, init: RequestInit): Promise<Reply> {
    const { status, text } = await this.exchange(path, init)
    const notAHub = new ReachError('UNREACHABLE', `${this.url} answered with status ${status}, and not as a hub does. Is that the hub's HTTP side?`)
    let reply
    try {
      reply = JSON.parse(text) as { error?: Partial<ReachError> } | null
    } catch {
      throw notAHub
    }
    if (status < 300) { return reply as Reply }
    throw isErrorCode(reply?.error?.code) ? new ReachError(reply.error.code, String(reply.error.message), { details: reply.error.details }) : notAHub
  }

  private async exchange (path: string, init: RequestInit): Promise<{ status: number, text: string }> {
    const headers = { authorization: `Bearer ${this.token}`, 'content-type': 'application/json' }
    try {
      return await within(systemPlatform().clock, PATIENCE, this.signal, async signal => {
        const response = await fetch(`${this.url}/api/v1/${path}`, { ...init, headers, signal, redirect: 'manual' })
        return { status: response.status, text: await response.text() }
      })
    } catch (err) {
      const cause = (err as Error).cause ?? err
      const problem = codeOf(cause) === 'ECONNREFUSED' ? 'refused the connection' : `did not answer (${messageOf(cause)})`
      throw new ReachError('UNREACHABLE', `the hub at ${this.url} ${problem}. Is \`reach hub\` running there?`, { cause })
    }
  }
}

export function hubBeside (): LocalHub {
  const { storage } = systemPlatform()
  const hub = localHub(storage)
  if (hub === undefined) {
    throw new ReachError('UNREACHABLE', `no hub runs under ${storage.home}. Start one with \`reach hub\`, or name one elsewhere with --url and --token.`)
  }
  return hub
}

/** The hub that the settings name, or else the one beside us. A local hub's token goes to that hub's URL alone. */
export function findHub ({ url, token }: Settings, signal: AbortSignal): HubClient {
  const base = url?.replace(/\/+$/, '') ?? hubBeside().url
  if (base === undefined) { throw new ReachError('UNREACHABLE', 'the hub on this host has no HTTP side: it was started with `http: false`.') }
  const known = token ?? (url === undefined ? hubBeside() : localHubs(systemPlatform().storage).find(hub => hub.url === base))?.token
  if (known === undefined) { throw new ReachError('INVALID_CONFIG', `the hub at ${base} needs its token, as REACH_TOKEN or --token. \`reach token\` prints it, beside the hub.`) }
  return new HubClient(base, known, signal)
}
