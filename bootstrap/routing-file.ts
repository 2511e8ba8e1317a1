import { z } from 'zod'
import { namingSchema } from '../node/intent/naming.ts'
import { Reader } from '../node/intent/reader.ts'
import { spelling } from '../node/intent/words.ts'
import { checkSettings, settings } from '../node/options.ts'
import { adaptersInCel } from '../node/routing/adapters.ts'
import { readYamlFile } from '../node/yaml.ts'
import { capabilityPattern } from '../protocols/names.ts'
import { Vocabulary } from '../protocols/routing-rules.ts'
import type { Routing } from './interface.ts'
import type { Storage } from '../node/platform/storage.ts'

const MAX_NAMES = 20_000
/** Each is tried on every name that a hub lists. */
const MAX_PATTERNS = 256

const vocabulary = z.array(capabilityPattern, 'must be a list of capability names')
  .min(1, 'would refuse every name. To allow any, leave it out')
  .max(MAX_NAMES)
  .refine(names => names.filter(name => name.includes('*')).length <= MAX_PATTERNS, `may hold at most ${MAX_PATTERNS} names with a *`)

const routingFile = settings({
  version: z.literal(1, 'must be 1, which is the only version of this file').optional(),
  ...namingSchema.shape,
  adapters: adaptersInCel.default([]),
  vocabulary: vocabulary.optional()
}).superRefine(({ aliases, synonyms, vocabulary }, context) => {
  const [reader, allowed] = [new Reader(synonyms), new Vocabulary(vocabulary)]
  const seen = new Map<string, string>()
  for (const [alias, name] of Object.entries(aliases)) {
    const refuse = (message: string): void => { context.addIssue({ code: 'custom', path: ['aliases', alias], message }) }
    const key = spelling(reader.read(alias))
    const first = seen.get(key) ?? alias
    seen.set(key, first)
    if (aliases[first] !== name) { refuse(`is another spelling of "${first}", which stands for "${aliases[first]}". Keep one`) }
    if (!allowed.allows(name)) { refuse(`"${name}" is not in the vocabulary`) }
  }
}).transform(({ version, ...routing }) => routing)

export function checkRouting (given: unknown): Routing {
  return checkSettings(routingFile, given, 'routing')
}

/** Each fault is reported with its line. */
export function readRoutingFile (path: string, storage: Storage): Routing {
  return readYamlFile(routingFile, 'the routing file', path, storage, 'To clear the network\'s routing, write {} in it.')
}
