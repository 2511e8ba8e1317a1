import { multiaddr } from '@multiformats/multiaddr'
import { z } from 'zod'
import { MAX_ADDRESSES, isMultiaddr } from '../protocols/address.ts'
import { fieldPath, quote } from '../protocols/field-path.ts'
import { nearNames } from '../protocols/near-names.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { isDialable } from './stack/addresses.ts'

/** An object of settings. A key that it does not know is an error that suggests the nearest. */
export function settings<Shape extends z.ZodRawShape> (shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape)
  const unknown = (key: string): string => {
    const [near] = nearNames(key, known)
    return `${quote(key)} is not a setting. ${near === undefined ? `The settings are ${known.join(', ')}` : `Did you mean "${near}"?`}`
  }
  return z.strictObject(shape, { error: issue => issue.code === 'unrecognized_keys' ? issue.keys.map(unknown).join(' ') : undefined })
}

/** A bare index adds nothing to a message that quotes the item. */
function placeOf ({ path, message }: z.core.$ZodIssue): string {
  const isQuotedItem = path.length === 1 && typeof path[0] === 'number' && message.startsWith('"')
  return path.length === 0 || isQuotedItem ? '' : `${fieldPath('', path)}: `
}

/** Checks settings from a user. `source` says where they came from, such as `createAgent`. */
export function checkSettings<Schema extends z.ZodType> (schema: Schema, value: unknown, source: string): z.output<Schema> {
  const checked = schema.safeParse(value)
  if (checked.success) { return checked.data }
  const problems = checked.error.issues.map(issue => `${placeOf(issue)}${issue.message}`.replace(/[^.?]$/, '$&.'))
  throw new ReachError('INVALID_CONFIG', `${source}: ${problems.join(' ')}`)
}

const tcpAddress = z.string().refine(text => isMultiaddr(text) && isDialable(multiaddr(text)), {
  error: ({ input }) => `${quote(String(input))} is not a TCP multiaddr, such as /ip4/0.0.0.0/tcp/8500, /dns4/hub.example.com/tcp/8500 or /dns4/hub.example.com/tcp/443/tls/ws`
})

/** One address, or a list. */
export const addressSetting = z.preprocess(value => typeof value === 'string' ? [value] : value, z.array(tcpAddress).max(MAX_ADDRESSES))

export const pathSetting = z.string('must be the path of a file').min(1).refine(text => !text.includes('-----BEGIN'), 'must be the path of a file, and not its text')

/** An http or https URL with no secret before its host. `error` is for any other text. */
export function urlSetting (error: string): z.ZodURL {
  return z.url({ protocol: /^https?$/, error, abort: true })
    .refine(text => new URL(text).username + new URL(text).password === '', 'must hold no user name or password')
}

/** One, or a list that is not empty. */
export function listSetting<Item extends z.ZodType<string>> (item: Item): z.ZodType<string[], string | string[]> {
  return z.preprocess(value => Array.isArray(value) ? value : [value], z.array(item).min(1, 'must not be empty')) as z.ZodType<string[], string | string[]>
}

export const dataDirSetting = z.union([z.string().min(1), z.literal(false)], 'must be a path, or false')

export function callback<Signature> (): z.ZodType<Signature> {
  return z.custom<Signature>(value => typeof value === 'function', 'must be a function')
}
