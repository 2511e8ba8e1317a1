import { once } from 'node:events'
import { request } from 'node:http'
import { isIPv6 } from 'node:net'
import type { Endpoint } from '../../platform/network.ts'
import type { Platform } from '../../platform/platform.ts'
import type { IncomingMessage } from 'node:http'
import type { Duplex } from 'node:stream'

export function authority ({ host, port }: Endpoint): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`
}

/** `NO_PROXY` lists hosts and domains, each with a port or without, or is `*`. */
function isExempt (to: Endpoint, list: string): boolean {
  const names = [to.host, authority(to)].map(name => name.toLowerCase())
  return list.toLowerCase().split(/[\s,]+/).filter(entry => entry !== '').some(entry => {
    const domain = entry.replace(/^\*?\./, '')
    return entry === '*' || names.some(name => name === domain || name.endsWith(`.${domain}`))
  })
}

/** The proxy that the environment names for a WebSocket to there. No error repeats the setting, which may hold a password. */
export function proxyFor (to: Endpoint, env: Platform['env']): URL | undefined {
  const setting = (name: string): string => [env[name.toLowerCase()], env[name]].map(value => value?.trim() ?? '').find(value => value !== '') ?? ''
  const given = setting('HTTPS_PROXY')
  if (given === '' || isExempt(to, setting('NO_PROXY'))) { return undefined }
  const text = given.includes('://') ? given : `http://${given}`
  if (!/^https?:/i.test(text) || !URL.canParse(text)) { throw new Error('HTTPS_PROXY is not a URL such as http://proxy.example.com:3128') }
  return new URL(text)
}

/** Asks the proxy at the other end of `stream` to join it to `to`. */
export async function tunnel (stream: Duplex, proxy: URL, to: Endpoint, signal: AbortSignal): Promise<void> {
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString('base64')
  const headers = { host: authority(to), ...(proxy.username === '' ? {} : { 'proxy-authorization': `Basic ${login}` }) }
  const asked = request({ method: 'CONNECT', path: authority(to), headers, createConnection: () => stream }).on('error', () => {}).end()
  const [{ statusCode }] = await once(asked, 'connect', { signal }) as [IncomingMessage]
  if (statusCode !== 200) { throw new Error(`it answered with status ${statusCode}`) }
}
