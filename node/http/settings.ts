import { isIP } from 'node:net'
import { z } from 'zod'
import { quote } from '../../protocols/field-path.ts'
import { listSetting, pathSetting } from '../options.ts'

/** Who may reach an HTTP side, and how. Files are named by path, and hold PEM. */
export interface HttpAccess {
  /** The server's certificate, then any intermediates. With `key`, it turns TLS on. A renewed file is taken up with no restart. */
  cert?: string
  key?: string
  /** Turns mutual TLS on: a client must show a certificate under one of these CAs. */
  clientCa?: string
  /** Addresses and CIDR ranges. A connection from any other, loopback included, is closed unread. Default: any. */
  allow?: string | string[]
}

export function readRange (text: string): { address: string, prefix: number, family: 'ipv4' | 'ipv6' } | undefined {
  const [, address = '', prefix] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text) ?? []
  const bits = isIP(address) === 4 ? 32 : 128
  return isIP(address) === 0 || Number(prefix ?? bits) > bits ? undefined : { address, prefix: Number(prefix ?? bits), family: bits === 32 ? 'ipv4' : 'ipv6' }
}

const range = z.string().refine(text => readRange(text) !== undefined, { error: ({ input }) => `${quote(String(input))} is not an address or a range, such as 10.0.0.0/8` })

/** Spread this into the settings of an HTTP side, and hand the result to `listenHttp`. */
export const httpAccess = {
  cert: pathSetting.optional(),
  key: pathSetting.optional(),
  clientCa: pathSetting.optional(),
  allow: listSetting(range).optional()
}
