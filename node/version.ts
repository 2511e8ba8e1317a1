import { createRequire } from 'node:module'

/** This package's. */
export const { version: VERSION } = createRequire(import.meta.url)('agent-reach/package.json') as { version: string }
