import { lazyFrom } from '../node/lazy.ts'
import type * as IssuerFile from './access/issuer-file.ts'
import type * as PolicyFile from './policy/policy-file.ts'
import type * as RoutingFile from './routing-file.ts'

interface Readers {
  './access/issuer-file.js': typeof IssuerFile
  './policy/policy-file.js': typeof PolicyFile
  './routing-file.js': typeof RoutingFile
}

/** Only a hub that is given one of these files loads its parsers and verifiers. */
export const lazy = lazyFrom<Readers>(import.meta.url)
