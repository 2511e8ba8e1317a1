export const MASK = '[masked]'

const WORDS = 'pass(?:word|wd|phrase)|pwd|token|secret|phone|mobile|api[-_ ]?key|access[-_ ]?key|private[-_ ]?key|authorization|cookie|credential|密码|口令|令牌|密钥|电话|手机'
const SENSITIVE_NAME = new RegExp(WORDS, 'i')
/** Such as `max_tokens` and `tokenCount`, which models report all the time. */
const COUNT_NAME = /tokens|token[-_]?(?:count|limit|usage|budget)/i
/** A shorter value would match parts of ordinary words. */
const SHORTEST_SECRET = 4
const MOST_SECRETS = 1000

/** A sensitive name and its `=` or `:`, then a quoted or a bare value. Each repeat has a bound or cannot fail, so that the search stays linear. */
const NAMED_VALUE = new RegExp(String.raw`((?:${WORDS})[\w-]{0,32}\\?["']? {0,4}[=:：] {0,4})(?:(")(?:[^"\\]|\\.)*|(\\"|')[^"']*|(?:(?:Bearer|Basic) +)?[^\s,;&"'}]+)`, 'gi')

const KNOWN_SHAPES = [
  /(?<=\bBearer )[\w.~+/-]{8,}=*/gi,
  /reach(?:[1t]|root1)_[\w-]+/g,
  // A JWT.
  /(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*/g,
  // The password in a URL.
  /(?<=:\/\/[^\s/:@]{0,64}:)[^\s/@]{1,256}(?=@)/g,
  // Phone numbers: international, Chinese mobile, North American.
  /(?<![\w.+-])(?:\+\d(?:[ ()-]{0,2}\d){7,14}|1[3-9]\d{9}|\(?\d{3}\)?[ -]\d{3}-\d{4})(?![\w-])/g
]

function isSensitive (name: string, value: unknown): boolean {
  const isCount = typeof value === 'number' && COUNT_NAME.test(name)
  return SENSITIVE_NAME.test(name) && !isCount && typeof value !== 'boolean' && value != null
}

export function isContainer (value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !(value instanceof Uint8Array) && !(value instanceof Date)
}

/** The texts and numbers that these values hold under sensitive names, longest first. */
export function secretsIn (...values: unknown[]): string[] {
  const found = new Set<string>()
  const seen = new Set<unknown>()
  const walk = (value: unknown, isSecret: boolean): void => {
    if (found.size >= MOST_SECRETS) { return }
    if (isContainer(value)) {
      if (seen.has(value)) { return }
      seen.add(value)
      for (const [name, held] of Object.entries(value)) { walk(held, isSecret || isSensitive(name, held)) }
    } else if (isSecret && ['string', 'number', 'bigint'].includes(typeof value) && String(value).length >= SHORTEST_SECRET) {
      found.add(String(value))
    }
  }
  walk(values, false)
  return [...found].sort((a, b) => b.length - a.length)
}

/** Masks what follows a sensitive name, what has the shape of a secret, and each of `secrets`: an error often repeats the input that it refused. */
export function maskText (text: string, secrets: readonly string[] = []): string {
  const unnamed = secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), text).replace(NAMED_VALUE, (whole, name: string, double?: string, other?: string) => (
    COUNT_NAME.test(name) && /^\d+\W?$/.test(whole.slice(name.length)) ? whole : `${name}${double ?? other ?? ''}${MASK}`
  ))
  return KNOWN_SHAPES.reduce((rest, shape) => rest.replace(shape, MASK), unnamed)
}

/** A copy of a value that agents can send, with its sensitive fields masked, at any depth, and its texts too. */
export function mask<Value> (value: Value, secrets: readonly string[] = secretsIn(value)): Value {
  if (typeof value === 'string') { return maskText(value, secrets) as Value }
  if (typeof value === 'number' || typeof value === 'bigint') { return secrets.includes(String(value)) ? MASK as Value : value }
  if (Array.isArray(value)) { return value.map(item => mask(item, secrets)) as Value }
  if (!isContainer(value)) { return value }
  return Object.fromEntries(Object.entries(value).map(([name, held]) => [secrets.includes(name) ? MASK : name, isSensitive(name, held) ? MASK : mask(held, secrets)])) as Value
}
