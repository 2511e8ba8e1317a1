import { syncBuiltinESMExports } from 'node:module'
import { scopes } from './process.ts'
import { standIns } from './stand-ins.ts'
import type { Scope } from './process.ts'

/** The tests whose runs have not stopped. Globals belong to the whole process, so this does too. */
const tests: Scope[] = []
let restore: (() => void) | undefined

/** Code that no agent or hub started belongs to the newest test. */
function current (): Scope | undefined {
  return tests.length === 0 ? undefined : scopes.getStore() ?? tests.at(-1)
}

function replaceGlobals (): () => void {
  const undo = standIns(current).map(([owner, name, value]) => {
    const before = Object.getOwnPropertyDescriptor(owner, name)
    Object.defineProperty(owner, name, { value, configurable: true, writable: true, enumerable: before?.enumerable })
    return () => before === undefined ? Reflect.deleteProperty(owner, name) : Reflect.defineProperty(owner, name, before)
  })
  syncBuiltinESMExports()
  return () => {
    for (const step of undo) { step() }
    syncBuiltinESMExports()
    scopes.disable()
  }
}

/**
 * Puts the process's timers and clocks on virtual time, until the function that it returns is called.
 * Test runners keep the real ones from before any test ran, so their own timeouts stay real.
 */
export function takeOver (test: Scope): () => void {
  if (tests.push(test) === 1) { restore = replaceGlobals() }
  return () => {
    tests.splice(tests.indexOf(test), 1)
    if (tests.length === 0) { restore?.() }
  }
}
