import { jsonObject } from '../../../protocols/card.ts'
import { quote } from '../../../protocols/field-path.ts'
import { ReachError } from '../../../protocols/reach-error.ts'

const FIELD = /\{([^{}]+)\}/g
const PARTS = /^(https?:\/\/[^/?#\\]*)([^?#]*)(\?[^#]*)?/i

function invalid (field: string, rule: string): ReachError {
  return new ReachError('INVALID_INPUT', `the input's ${quote(field)} ${rule}.`)
}

function textOf (field: string, value: unknown): string {
  if (value instanceof Date) { return value.toISOString() }
  if (!['string', 'number', 'boolean', 'bigint'].includes(typeof value) || !String(value).isWellFormed()) { throw invalid(field, 'goes in the URL, so it must be given, as text, a number or a boolean') }
  return String(value)
}

/** A URL with `{fields}` in its path and query. No input changes its host, its number of segments, or a parameter that it sets. */
export class UrlTemplate {
  readonly origin: string
  private readonly segments: string[]
  private readonly query: string
  private readonly fields: Set<string>
  private readonly parameters: Set<string>

  constructor (template: string) {
    const [, origin, path, query = ''] = PARTS.exec(template) ?? []
    this.origin = new URL(origin).origin
    this.segments = path.split('/')
    this.query = query
    this.fields = new Set([...(path + query).matchAll(FIELD)].map(([, field]) => field))
    // Some servers read a parameter's name in any case.
    this.parameters = new Set(new URLSearchParams(query.toLowerCase()).keys())
  }

  /** `rest` is what the URL did not take of the input. With `allInQuery` it takes everything. */
  fill (input: unknown, allInQuery: boolean): { url: URL, rest: unknown } {
    const given = jsonObject.safeParse(input).data ?? {}
    const valueOf = (field: string): string => textOf(field, Object.hasOwn(given, field) ? given[field] : undefined)
    const path = this.segments.map(segment => fillSegment(segment, valueOf)).join('/')
    const query = this.query.replace(FIELD, (_, field: string) => encodeURIComponent(valueOf(field)))
    const rest = this.fields.size === 0 ? input : Object.fromEntries(Object.entries(given).filter(([field]) => !this.fields.has(field)))
    if (!allInQuery) { return { url: new URL(this.origin + path + query), rest } }
    const more = this.parametersOf(rest)
    return { url: new URL(this.origin + path + query + (more === '' ? '' : `${query === '' ? '?' : '&'}${more}`)), rest: undefined }
  }

  private parametersOf (input: unknown): string {
    const fields = jsonObject.safeParse(input ?? {}).data
    if (fields === undefined) { throw new ReachError('INVALID_INPUT', 'the input goes in the URL\'s query, so it must be an object.') }
    return Object.entries(fields).filter(([, value]) => value != null).flatMap(([field, value]) => {
      if (this.parameters.has(field.toLowerCase().split('[', 1)[0])) { throw invalid(field, 'is a parameter that the endpoint\'s URL sets') }
      return [value].flat().map(item => `${encodeURIComponent(field.toWellFormed())}=${encodeURIComponent(textOf(field, item))}`)
    }).join('&')
  }
}

/** Many servers decode `%2F` before they route, so a slash is refused rather than encoded. */
function fillSegment (segment: string, valueOf: (field: string) => string): string {
  let last: string | undefined
  const filled = segment.replace(FIELD, (_, field: string) => {
    const value = valueOf(last = field)
    if (/[/\\]/.test(value)) { throw invalid(field, 'is one segment of a path, so it may hold no slash') }
    return encodeURIComponent(value)
  })
  if (last !== undefined && /^\.{0,2}(%3B|$)/.test(filled)) { throw invalid(last, 'is one segment of a path, so it may not be empty, "." or ".."') }
  return filled
}
