import { readCertificates, readTls } from '../node/http/pem.ts'
import { requestHttp } from '../node/http/request.ts'
import { localHub, localHubs } from '../node/identity/local-hub.ts'
import { systemPlatform } from '../node/platform/system.ts'
import { within } from '../protocols/clock.ts'
import { SECOND } from '../protocols/limits.ts'
import { ReachError, codeOf, isErrorCode, messageOf } from '../protocols/reach-error.ts'
import type { Settings } from './settings/schema.ts'
import type { HttpRequest } from '../node/http/request.ts'
import type { LocalHub } from '../node/identity/local-hub.ts'

const PATIENCE = 15 * SECOND

function advice (cause: unknown, url: string): string {
  const code = String(codeOf(cause))
  if (/SELF_SIGNED|UNABLE_TO_(?:VERIFY|GET_ISSUER)/.test(code)) { return 'If its certificate is under a private CA, name that with --ca-file.' }
  if (/CERTIFICATE_REQUIRED|ALERT_(?:UNKNOWN_CA|BAD_CERTIFICATE)/.test(code)) { return 'It asks for a client certificate under its CA: --cert-file and --key-file.' }
  if (code === 'EPROTO') { return 'If it serves no TLS, write the URL with http.' }
  if (code !== 'ECONNRESET' && code !== 'EPIPE') { return code.includes('CERT') ? 'Check its certificate.' : 'Is `reach hub` running there?' }
  return `Is this address on its allow list, and ${url.startsWith('https') ? 'the client certificate under its CA' : 'should the URL say https'}?`
}

/** The hub's admin API, under `/api/v1`. A refusal is thrown as the hub's own error. */
export class HubClient {
  constructor (readonly url: string, private readonly token: string, private readonly signal: AbortSignal, private readonly tls: HttpRequest = {}) {}

  async get<Reply> (path: string, query: Record<string, string | undefined> = {}): Promise<Reply> {
    const search = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => value === undefined ? [] : [[name, value]]))
    return this.request(`${path}?${search.toString()}`, {})
  }

  async post<Reply> (path: string, body: object): Promise<Reply> {
    return this.request(path, { method: 'POST', body: JSON.stringify(body) })
  }

  async delete<Reply> (path: string, body: object = {}): Promise<Reply> {
    return this.request(path, { method: 'DELETE', body: JSON.stringify(body) })
  }

  private async request<Reply> (path: string, init: HttpRequest): Promise<Reply> {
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

  private async exchange (path: string, init: HttpRequest): Promise<{ status: number, text: string }> {
    const headers = { authorization: `Bearer ${this.token}`, 'content-type': 'application/json', 'content-length': Buffer.byteLength(init.body ?? '') }
    try {
      return await within(systemPlatform().clock, PATIENCE, this.signal, async signal => requestHttp(`${this.url}/api/v1/${path}`, { ...init, ...this.tls, headers, signal }))
    } catch (cause) {
      const problem = codeOf(cause) === 'ECONNREFUSED' ? 'refused the connection' : `did not answer (${(cause as { reason?: string }).reason ?? messageOf(cause).trim()})`
      throw new ReachError('UNREACHABLE', `the hub at ${this.url} ${problem}. ${advice(cause, this.url)}`, { cause })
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
export function findHub ({ url, token, caFile, certFile, keyFile }: Settings, signal: AbortSignal): HubClient {
  const beside = url === undefined ? hubBeside() : undefined
  const base = url?.replace(/\/+$/, '') ?? beside?.url
  if (base === undefined) { throw new ReachError('UNREACHABLE', 'the hub on this host has no HTTP side: it was started with `http: false`.') }
  const { storage } = systemPlatform()
  const local = beside ?? localHubs(storage).find(hub => hub.url === base)
  const known = token ?? local?.token
  if (known === undefined) { throw new ReachError('INVALID_CONFIG', `the hub at ${base} needs its token, as REACH_TOKEN or --token. \`reach token\` prints it, beside the hub.`) }
  const tls = base.startsWith('https') ? readTls(storage, { ca: caFile, cert: certFile, key: keyFile }) : {}
  // The hub beside us is dialled on loopback, which its certificate need not name. That very certificate is trusted, and no other.
  const pinned = local?.cert === undefined ? {} : { ca: readCertificates(storage, local.cert)[0].toString(), allowPartialTrustChain: true, checkServerIdentity: () => undefined }
  return new HubClient(base, known, signal, { ...tls, ...pinned })
}
