import { MASK, isContainer, secretsIn } from '../../../protocols/masking.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import type { A2aUpstream, ExposeOptions, HttpUpstream, McpUpstream } from './interface.ts'

/** A shorter one would match parts of ordinary results. */
const SHORTEST = 8
const KEY_NAME = /(^|[-_])(key|auth|pat|sig|signature)$/i

/** A word or a number, such as the password `postgres`, which results may hold for reasons of their own. */
const ORDINARY = /^([\p{L}_]{0,15}|\d{0,15})$/u
/** Sensitive names for what is no key. */
const NO_KEY_NAME = /^--no-|([-_](file|path|dir)|(phone|mobile)([-_]?number)?|tokenizer)$/i

type Setting = [name: string, value: string]

function settingsInUrl (text: string): Setting[] {
  if (!URL.canParse(text)) { return [] }
  const { password, searchParams } = new URL(text)
  return [['password', password], ...[...searchParams].filter(([, value]) => !value.includes('{'))]
}

/** `--token=x` and `--token x` alike. */
function settingsInCommand (words: string[]): Setting[] {
  return words.flatMap((word, at): Setting[] => {
    const [, name, value = words[at + 1] ?? ''] = /^(--?[\w-]+)(?:=(.*))?$/s.exec(word) ?? []
    return name === undefined ? settingsInUrl(word) : [[name, value], ...settingsInUrl(value)]
  })
}

function settingsOf (options: ExposeOptions): Setting[] {
  const named = Object.entries({ ...options.headers, ...'mcp' in options ? options.env : {} })
  const { mcp, a2a, http } = options as Partial<McpUpstream & A2aUpstream & HttpUpstream>
  const target = mcp ?? a2a ?? http ?? []
  return [...named, ...named.flatMap(([, value]) => settingsInUrl(value)), ...typeof target === 'string' ? settingsInUrl(target) : settingsInCommand(target)]
}

/** With and without a scheme such as `Bearer`, and as a URL spells it. Longest first. */
function spellings (settings: Setting[]): string[] {
  const all = settings.flatMap(([, value]) => [value, value.replace(/^\w+ +/, ''), encodeURIComponent(value.toWellFormed())])
  return [...new Set(all)].filter(text => text.length >= SHORTEST).sort((a, b) => b.length - a.length)
}

const literal = (text: string): string => text.replace(/[^\p{L}\p{N}]/gu, one => `\\u{${one.codePointAt(0)?.toString(16)}}`)

/** Finds a value where it follows its name, as in `NAME=value` and `"NAME": "value"`, or is a URL's password. */
function afterName ([name, value]: Setting): RegExp {
  return new RegExp(String.raw`(${literal(name)}\\?["']?[ =:]{1,4}\\?["']?|://[^\s/:@]{0,64}:(?=${literal(value)}@))${literal(value)}(?![\p{L}\p{N}])`, 'giu')
}

/** Most results hold none, and looking costs less than copying. */
function holds (secrets: string[], value: unknown): boolean {
  if (typeof value === 'string') { return secrets.some(secret => value.includes(secret)) }
  return isContainer(value) && Object.values(value).some(held => holds(secrets, held))
}

/** `change` is also given the name of the field that holds the text. */
function mapTexts<Value> (value: Value, change: (text: string, field: string) => string, field = ''): Value {
  if (typeof value === 'string') { return change(value, field) as Value }
  if (!isContainer(value)) { return value }
  if (Array.isArray(value)) { return value.map(item => mapTexts(item, change, field)) as Value }
  return Object.fromEntries(Object.entries(value).map(([name, held]) => [name, mapTexts(held, change, name)])) as Value
}

function without (secrets: string[], text: string): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), text)
}

/** Keeps what an upstream was given out of what it sends back: servers repeat a key in an error, and some tools print their variables. */
export class Secrets {
  /** No result holds one of these by chance. */
  private readonly keys: string[]
  /** Those that it may, which are secrets only under their names. */
  private readonly words: Array<{ name: string, value: string, pattern: RegExp }>
  private readonly sought: string[]
  private readonly possible: string[]

  constructor (options: ExposeOptions) {
    const named = settingsOf(options).filter(([name, value]) => value !== '' && (KEY_NAME.test(name) || secretsIn({ [name]: value }).length > 0))
    this.keys = spellings(named.filter(([name]) => !NO_KEY_NAME.test(name))).filter(text => !ORDINARY.test(text))
    this.words = named.filter(([, value]) => !this.keys.includes(value)).map(([name, value]) => ({ name: name.toLowerCase(), value, pattern: afterName([name, value]) }))
    this.sought = [...this.keys, ...this.words.map(({ value }) => value)]
    this.possible = spellings([...named, ...Object.entries(options.headers ?? {})])
  }

  /** A result loses only what is surely a secret. */
  hide<Value> (value: Value): Value {
    return this.sought.length > 0 && holds(this.sought, value) ? mapTexts(value, (text, field) => this.hideText(text, field)) : value
  }

  /** An error or a line of the log loses whatever may be one, and every header's value. */
  hideAll<Value> (value: Value): Value {
    return mapTexts(value, (text, field) => this.hideText(without(this.possible, text), field))
  }

  /** An error loses its cause too, which would cross the network. */
  hideIn ({ code, message, retryable, details }: ReachError): ReachError {
    return new ReachError(code, this.hideAll(message), { retryable, details: this.hideAll(details) })
  }

  private hideText (text: string, field: string): string {
    if (this.words.some(({ name, value }) => value === text && name === field.toLowerCase())) { return MASK }
    return this.words.reduce((rest, { pattern }) => rest.replace(pattern, `$1${MASK}`), without(this.keys, text))
  }
}
