import { z } from 'zod'
import { topicPattern } from '../../protocols/broadcast/topic.ts'
import { MiB } from '../../protocols/limits.ts'
import { plainName } from '../../protocols/names.ts'
import { jwtSetting } from '../http/jwt-settings.ts'
import { httpAccess } from '../http/settings.ts'
import { listSetting, settings } from '../options.ts'

const names = listSetting(z.string().min(1)).optional()
const topics = listSetting(topicPattern).optional()

export const tokenSetting = z.string().trim().regex(/^[\w.~+/=-]+$/, 'must be letters, digits and ._~+/=- with no spaces')

const caller = settings({ name: plainName, token: tokenSetting.optional(), jwt: jwtSetting.optional(), call: names, provide: names, publish: topics, subscribe: topics, tenants: names, join: names, metrics: z.boolean().optional() })
  .refine(({ token, jwt }) => (token === undefined) !== (jwt === undefined), 'needs a token or a jwt, and not both')

const webUrl = z.url({ protocol: /^https?$/, error: 'must be a URL such as https://app.example.com' })

/** What the library and the settings file both take. */
export const gatewayShape = {
  name: plainName.optional(),
  host: z.string().min(1).optional(),
  token: tokenSetting.optional(),
  callers: z.array(caller).max(10_000).optional(),
  hosts: listSetting(z.string().regex(/^[\w.-]+$/, 'must be a host\'s name or IPv4 address, with no scheme or port')).optional(),
  origins: listSetting(webUrl.transform(text => new URL(text).origin)).optional(),
  basePath: z.string().regex(/^(\/[\w.~-]+)*\/?$/, 'must be a path such as /reach').transform(path => path.replace(/\/$/, '')).optional(),
  publicUrl: webUrl.transform(text => new URL(text).href.replace(/\/$/, '')).optional(),
  maxBody: z.int().positive().max(256 * MiB).optional(),
  mcpTools: z.enum(['all', 'search']).optional(),
  ...httpAccess
}
