import { z } from 'zod'
import { capability, jsonObject } from '../../../protocols/card.ts'
import { CAPABILITY_RULE, capabilityName } from '../../../protocols/names.ts'
import { callback, listSetting, settings } from '../../options.ts'
import { conversions } from '../../routing/adapters.ts'
import type { Codec, ExposeOptions } from './interface.ts'

const KINDS = ['mcp', 'a2a', 'http', 'grpc'] as const
const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'] as const

/** What a file writes differently from code. */
export interface Spelling {
  /** Text that may name a variable. */
  text: z.ZodType<string>
  path: z.ZodType<string>
  duration: z.ZodType<number>
  codec: z.ZodType
}

export const BUILT_IN_CODEC = z.enum(['json', 'xml', 'msgpack', 'text'])

const isCodec = (value: Partial<Codec> | null): boolean => typeof value?.contentType === 'string' && typeof value.encode === 'function' && typeof value.decode === 'function'

/** No message repeats a URL or a value, which may hold a key. */
const url = z.string().refine(text => !/^[^/]*\/\/[^/?]*[{}]/.test(text), { error: 'may have a {field} in its path and query, and never in its host', abort: true })
  .refine(text => /^https?:\/\/[^/]/i.test(text) && URL.canParse(text), { error: 'must be a URL that starts with http:// or https://', abort: true })
  .refine(text => new URL(text).username + new URL(text).password === '', 'must hold no user name or password. Send an Authorization header')

function shapes ({ text, path, duration, codec }: Spelling): Record<typeof KINDS[number], z.ZodType> {
  const several = { only: listSetting(z.string().min(1)).optional() }
  const serverId = z.string().min(1).optional()
  const common = {
    ...capability.pick({ version: true, attributes: true, idempotent: true, weight: true, concurrency: true }).shape,
    timeout: duration.optional(),
    queue: z.int().nonnegative().optional(),
    rate: z.union([z.number().positive(), settings({ calls: z.int().positive(), per: duration })], 'must be calls a second, or { calls, per }').optional(),
    prefix: z.string().refine(prefix => capabilityName.safeParse(prefix).success, CAPABILITY_RULE).optional(),
    headers: z.record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), text.pipe(z.string().trim().regex(/^[\t -~]*$/, 'must be one line of ASCII'))).optional(),
    adapters: z.array(settings({ capability: capabilityName, input: conversions.input.optional(), output: conversions.output.optional() })).optional(),
    onEvent: callback().optional()
  }
  const schema = z.custom(value => jsonObject.safeParse(value).success || typeof value === 'function', 'must be a schema').optional()
  const command = z.array(text).min(1, 'must name a program')
  return {
    mcp: settings({
      mcp: either(value => Array.isArray(value) ? command : text.pipe(z.string().regex(/^https?:/i, 'must be a URL, or a command as a list such as [npx, -y, my-server]')).pipe(url)),
      env: z.record(z.string(), text).optional(),
      cwd: path.optional(),
      serverId,
      ...several,
      ...common
    }).superRefine((given, context) => {
      const isUrl = typeof given.mcp === 'string'
      for (const key of (isUrl ? ['env', 'cwd'] as const : ['headers'] as const).filter(key => given[key] !== undefined)) {
        context.addIssue({ code: 'custom', path: [key], message: `is for a server that is given as a ${isUrl ? 'command' : 'URL'}` })
      }
    }),
    a2a: settings({ a2a: text.pipe(url), stream: z.boolean().optional(), serverId, ...several, ...common }),
    http: settings({
      http: text.pipe(url),
      capability: capabilityName,
      method: z.string().toUpperCase().pipe(z.enum(METHODS)).optional(),
      codec: codec.optional(),
      ...capability.pick({ description: true, examples: true, streams: true }).shape,
      input: schema,
      output: schema,
      ...common
    }),
    grpc: settings({
      grpc: text.pipe(z.string().regex(/^(grpcs?:\/\/)?[^/\s]+:\d+$/, 'must be HOST:PORT, or grpcs://HOST:PORT for TLS')),
      proto: path,
      include: z.array(path).optional(),
      ...several,
      ...common
    })
  }
}

/** As a union, but that a fault is told for the one schema that was meant. */
function either (choose: (value: unknown) => z.ZodType): z.ZodType {
  return z.unknown().transform((value, context) => {
    const checked = choose(value).safeParse(value, { reportInput: true })
    for (const issue of checked.error?.issues ?? []) { context.issues.push({ ...issue, continue: false } as z.core.$ZodRawIssue) }
    return checked.data
  })
}

export function upstreamSetting (spelling: Spelling): z.ZodType<ExposeOptions> {
  const byKind = shapes(spelling)
  return either(value => {
    const kinds = KINDS.filter(kind => Object.hasOwn(value ?? {}, kind))
    return kinds.length === 1 ? byKind[kinds[0]] : z.never(`must have one, and only one, of ${KINDS.join(', ')}`)
  }) as z.ZodType<ExposeOptions>
}

export const exposeOptions = upstreamSetting({
  text: z.string(),
  path: z.string().min(1),
  duration: z.number().positive().or(z.literal(Infinity)),
  codec: z.union([BUILT_IN_CODEC, z.custom<Codec>(value => isCodec(value as Codec))], 'must be json, xml, msgpack, text, or { contentType, encode, decode }')
})
