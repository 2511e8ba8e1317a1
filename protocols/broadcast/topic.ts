import { z } from 'zod'

export const MAX_SUBSCRIPTIONS = 1000
/** An agent that publishes under more first levels than this is listed under all. */
export const MAX_ROOTS = 32
export const ANY_ROOT = '*'

const LEVEL = String.raw`[\p{L}\p{M}\p{N}_:-]+`
const RULE = 'must be up to 200 characters: levels of letters, digits and _:- with dots between them'

const shaped = (shape: string, rule: string): z.ZodString => z.string(rule).regex(new RegExp(`^(?=.{1,200}$)${shape}$`, 'u'), rule)

export const topicName = shaped(String.raw`(${LEVEL}\.)*${LEVEL}`, `${RULE}. Only a subscription may have wildcards`)
export const topicPattern = shaped(String.raw`((${LEVEL}|\*)\.)*(${LEVEL}|\*|>)`, `${RULE}. A level may be * (any one), and the last may be > (all the rest)`)

export function hasWildcard (pattern: string): boolean {
  return /[*>]/.test(pattern)
}

export function matchesTopic (pattern: string, topic: string): boolean {
  const [wanted, levels] = [pattern.split('.'), topic.split('.')]
  const fits = wanted.at(-1) === '>' ? levels.length >= wanted.length : levels.length === wanted.length
  return fits && wanted.every((level, at) => level === levels[at] || level === '*' || level === '>')
}

/** The first level, by which the directory lists publishers and subscribers. */
export function rootOf (pattern: string): string {
  const [root] = pattern.split('.', 1)
  return root === '>' ? ANY_ROOT : root
}

/** The id tells a subscription from an earlier one to the same pattern, whose messages it must not get. */
export const cardSubscription = z.object({ pattern: topicPattern, id: z.string().max(32) })

export type CardSubscription = z.output<typeof cardSubscription>

/** A card's part in topics. */
export const cardTopics = z.object({ subscriptions: z.array(cardSubscription).max(MAX_SUBSCRIPTIONS), roots: z.array(topicPattern).max(MAX_ROOTS + 1) })

export type CardTopics = z.output<typeof cardTopics>

export type Side = 'publishers' | 'subscribers'

/** The directory and the DHT hold these beside the names of capabilities, none of which has a `$`. */
export const topicKey = z.string().max(256).regex(/^\$(publishers|subscribers)(\.|$)/)

export function isTopicKey (name: string): boolean {
  return name.startsWith('$')
}

/** Where the directory lists a card. */
export function topicKeys (topics: CardTopics | undefined): string[] {
  if (topics === undefined) { return [] }
  const under = (side: Side, root: string): string[] => [`$${side}`, `$${side}.${root}`]
  return [...new Set([...topics.roots.flatMap(root => under('publishers', root)), ...topics.subscriptions.flatMap(({ pattern }) => under('subscribers', rootOf(pattern)))])]
}

/** Where to look for all of one side that have to do with `root`. */
export function keysToSearch (side: Side, root: string): string[] {
  return root === ANY_ROOT ? [`$${side}`] : [`$${side}.${root}`, `$${side}.${ANY_ROOT}`]
}
