import { XMLBuilder, XMLParser, XMLValidator } from 'fast-xml-parser'
import { jsonObject } from '../../../protocols/card.ts'
import { quote } from '../../../protocols/field-path.ts'
import { MAX_VALUE_DEPTH } from '../../../protocols/limits.ts'
import { toJson } from '../../json.ts'

const FORM = { ignoreAttributes: false, attributeNamePrefix: '@', maxNestedTags: MAX_VALUE_DEPTH }
const NAME = /^(#text|@?[\p{L}_][\p{L}\p{M}\p{N}_.:-]*)$/u
// eslint-disable-next-line no-control-regex -- XML cannot hold these, even escaped
const UNWRITABLE = /[\0-\x08\v\f\x0e-\x1f]/

const builder = new XMLBuilder({ ...FORM, suppressBooleanAttributes: false })
/** Text stays text: XML does not say whether 007 is a number. `htmlEntities` is what turns on references such as `&#233;`. */
const parser = new XMLParser({ ...FORM, parseTagValue: false, ignoreDeclaration: true, ignorePiTags: true, htmlEntities: true })

/** The builder escapes text, and writes names as they come. */
function checked (key: string, value: unknown): unknown {
  const bad = jsonObject.safeParse(value).success ? Object.keys(value as object).find(name => !NAME.test(name)) : undefined
  if (bad !== undefined) { throw new Error(`${quote(bad)} is not an XML name`) }
  if (/^[@#]/.test(key) && typeof value === 'object' && value !== null) { throw new Error(`${quote(key)} must be text or a number`) }
  if (typeof value === 'string' && UNWRITABLE.test(value)) { throw new Error(`${quote(key)} holds a control character`) }
  return value
}

/** A value whose one field holds a map is that element. Any other goes inside `<request>`. */
export function toXml (value: unknown): string {
  const plain: unknown = JSON.parse(toJson(value), checked)
  const fields = Object.entries(jsonObject.safeParse(plain).data ?? {})
  const isRoot = fields.length === 1 && jsonObject.safeParse(fields[0][1]).success
  return `<?xml version="1.0" encoding="UTF-8"?>${builder.build(isRoot ? plain : { request: Array.isArray(plain) ? { item: plain } : plain })}`
}

export function fromXml (text: string): unknown {
  if (text.includes('<!ENTITY')) { throw new Error('it declares entities, which are never expanded') }
  const verdict = XMLValidator.validate(text)
  if (verdict !== true) { throw new Error(`it is not XML: ${verdict.err.msg.replace(/\.$/, '')}`) }
  return parser.parse(text)
}
