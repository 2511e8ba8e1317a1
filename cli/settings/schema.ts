import { z } from 'zod'
import { DURATION_RULE, duration } from '../../node/duration.ts'
import { gatewayShape } from '../../node/gateways/settings.ts'
import { httpAccess } from '../../node/http/settings.ts'
import { addressSetting, dataDirSetting, pathSetting, settings, urlSetting } from '../../node/options.ts'
import { plainName } from '../../protocols/names.ts'

const RATE_RULE = 'must be a number of bytes a second, such as 1e7'
const PORT_RULE = 'must be a port, from 0 to 65535'

/** Flags and variables are text. */
function orText<Schema extends z.ZodType> (read: (text: string) => unknown, schema: Schema): z.ZodType<z.output<Schema>> {
  return z.preprocess(value => typeof value === 'string' ? read(value) : value, schema) as z.ZodType<z.output<Schema>>
}

const commas = (text: string): string[] => text.split(',').map(part => part.trim())
const addresses = orText(commas, addressSetting)
const port = orText(text => /^\d+$/.test(text) ? Number(text) : text, z.int(PORT_RULE).min(0, PORT_RULE).max(65535, PORT_RULE))

const url = urlSetting('must be a URL such as http://127.0.0.1:8501')

/** Every setting of every command. `http.port` is the flag `--http-port`, and the variable `REACH_HTTP_PORT`. */
export const SETTINGS = settings({
  listen: addresses.optional(),
  announce: addresses.optional(),
  dataDir: orText(text => text === 'false' ? false : text, dataDirSetting).optional(),
  relayRate: orText(Number, z.number(RATE_RULE).positive(RATE_RULE)).optional(),
  http: settings({ port: port.optional(), host: z.string().min(1).optional(), ...httpAccess, allow: orText(commas, httpAccess.allow.unwrap()).optional() }).optional(),
  gateway: settings({
    ...gatewayShape,
    port: port.optional(),
    store: z.string().min(1).optional(),
    allowedTenants: orText(commas, z.array(z.string())).optional(),
    resumeWindow: duration.optional(),
    maxBody: orText(Number, gatewayShape.maxBody.unwrap()).optional(),
    allow: orText(commas, gatewayShape.allow.unwrap()).optional(),
    hosts: orText(commas, gatewayShape.hosts.unwrap()).optional(),
    origins: orText(commas, gatewayShape.origins.unwrap()).optional()
  }).optional(),
  log: settings({ level: z.enum(['debug', 'info', 'warn', 'error', 'silent']).optional(), format: z.enum(['text', 'json']).optional() }).optional(),
  routing: z.string().min(1).optional(),
  webhook: z.string().min(1).optional(),
  policy: z.string().min(1).optional(),
  url: url.optional(),
  token: z.string().trim().regex(/^[\w.~+/=-]+$/, 'must be the text that `reach token` prints').optional(),
  audit: settings({ maxBytes: orText(Number, z.number('must be a number of bytes, such as 1e8')).optional() }).optional(),
  issuers: pathSetting.optional(),
  tokenFile: pathSetting.optional(),
  caFile: pathSetting.optional(),
  certFile: pathSetting.optional(),
  keyFile: pathSetting.optional(),
  invite: z.string().optional(),
  tenant: plainName.optional(),
  timeout: duration.optional(),
  ttl: z.union([z.literal('never'), duration], `${DURATION_RULE}, or "never"`).optional()
})

export type Settings = z.output<typeof SETTINGS>
