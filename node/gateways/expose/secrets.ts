import { MASK, isContainer, secretsIn } from '../../../protocols/masking.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import type { A2aUpstream, ExposeOptions, HttpUpstream, McpUpstream } from './interface.ts'

/** A shorter one would match parts of ordinary results. */
const SHORTEST = 8
const KEY_NAME = /(^|[-_])(key|auth|pat|sig|signature)$/i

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

/** Most results hold none, and looking costs less than copying. */
function holds (secrets: string[], value: unknown): boolean {
  if (typeof value === 'string') { return secrets.some(secret => value.includes(secret)) }
  return isContainer(value) && Object.values(value).some(held => holds(secrets, held))
}

function without (secrets: string[], value: unknown): unknown {
  if (typeof value === 'string') { return secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), value) }
  if (!isContainer(value)) { return value }
  if (Array.isArray(value)) { return value.map(item => without(secrets, item)) }
  return Object.fromEntries(Object.entries(value).map(([name, held]) => [name, without(secrets, held)]))
}

/** Keeps what an upstream was given out of what it sends back: servers repeat a key in an error, and some tools print their variables. */
export class Secrets {
  private readonly sure: string[]
  private readonly possible: string[]

  constructor (options: ExposeOptions) {
    const settings = settingsOf(options)
    this.sure = spellings(settings.filter(([name, value]) => KEY_NAME.test(name) || secretsIn({ [name]: value }).length > 0))
    this.possible = [...new Set([...this.sure, ...spellings(Object.entries(options.headers ?? {}))])].sort((a, b) => b.length - a.length)
  }

  /** A result loses only what is named as a secret. */
  hide<Value> (value: Value): Value {
    return this.sure.length > 0 && holds(this.sure, value) ? without(this.sure, value) as Value : value
  }

  /** An error loses every header's value too, and its cause, which would cross the network. */
  hideIn ({ code, message, retryable, details }: ReachError): ReachError {
    return new ReachError(code, without(this.possible, message) as string, { retryable, details: without(this.possible, details) as ReachError['details'] })
  }
}
