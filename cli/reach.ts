#!/usr/bin/env node
import '../protocols/polyfill.ts'
import { Command, CommanderError } from 'commander'
import { VERSION } from '../node/version.ts'
import { plain } from '../protocols/plain.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import { COMMANDS } from './commands.ts'
import { withBasics } from './flags.ts'

const FAILED = 1
const MISUSED = 2

function complain (code: string, message: string): void {
  process.stderr.write(`${code}: ${plain(message)}\n`)
}

const program = withBasics(new Command('reach'))
  .description('A peer-to-peer network for AI agents, which call each other by capability.')
  .version(VERSION)
  .enablePositionalOptions()
  .exitOverride()
  .configureOutput({ outputError: text => { complain('INVALID_CONFIG', text.replace(/^error: /, '').trim().replaceAll('\n', ' ')) } })
  .showHelpAfterError('Add --help to see the usage.')
  .addHelpText('after', `
Start with \`reach hub\`. Beside it, the other commands need no flags.
Settings come from flags, then REACH_* variables, then the YAML file named by --config.`)

for (const { register } of COMMANDS) { register(program) }

// Nobody is left to tell when these fail. A command's own output is watched by Output.
process.stderr.on('error', () => {})
process.stdout.on('error', () => {})

try {
  await program.parseAsync()
} catch (err) {
  if (err instanceof CommanderError) {
    process.exitCode = err.exitCode === 0 ? 0 : MISUSED
  } else {
    const code = err instanceof ReachError ? err.code : 'UNAVAILABLE'
    complain(code, messageOf(err))
    const traceId = err instanceof ReachError ? err.details.traceId : undefined
    if (process.stderr.isTTY && typeof traceId === 'string' && /^[\da-f]{32}$/.test(traceId)) { process.stderr.write(`To see where it went: reach trace ${traceId}\n`) }
    process.exitCode = code === 'INVALID_CONFIG' ? MISUSED : FAILED
  }
}
