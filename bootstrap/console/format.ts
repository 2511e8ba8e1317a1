export const NONE = '–'

const whole = new Intl.NumberFormat('en')
const rounded = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 })
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' })

const UNITS: Array<[number, string]> = [[86_400_000, 'd'], [3_600_000, 'h'], [60_000, 'min'], [1000, 's']]

export const count = (value: number): string => whole.format(value)

export const figure = (value: number): string => value >= 100 ? count(Math.round(value)) : rounded.format(Number(value.toFixed(value < 1 ? 2 : 1)))

export const plural = (amount: number, one: string, many = `${one}s`): string => `${count(amount)} ${amount === 1 ? one : many}`

export function percent (share: number | undefined): string {
  if (share === undefined || Number.isNaN(share)) { return NONE }
  return share > 0 && share < 0.001 ? '<0.1%' : `${Number((100 * share).toFixed(1))}%`
}

export function duration (ms: number | undefined): string {
  if (ms === undefined) { return NONE }
  const [size, unit] = UNITS.find(([size]) => ms >= size) ?? [1, 'ms']
  return `${figure(ms / size)} ${unit}`
}

/** As in `3 min ago` or `in 7 d`. */
export function fromNow (time: number): string {
  const ahead = time - Date.now()
  if (Math.abs(ahead) < 2000) { return 'just now' }
  const [size, unit] = UNITS.find(([size]) => Math.abs(ahead) >= size) ?? UNITS[3]
  const span = `${Math.round(Math.abs(ahead) / size)} ${unit}`
  return ahead > 0 ? `in ${span}` : `${span} ago`
}

export const dateAndTime = (time: number): string => moment.format(time)

/** Ids differ most at the end. */
export const shortId = (id: string): string => id.slice(-6)

/** Whether every word that was typed is in one of the texts. */
export function fits (typed: string | undefined, ...texts: Array<string | undefined>): boolean {
  const all = texts.join(' ').toLowerCase()
  return (typed ?? '').toLowerCase().split(/\s+/).every(word => all.includes(word))
}
