import { InvalidArgumentError } from 'commander'
import { checkNumbers } from '../node/json.ts'
import type { Command } from 'commander'

/** For a flag that may be repeated. */
export function collect (value: string, before: string[] = []): string[] {
  return [...before, value]
}

/** For a repeated `KEY=VALUE`. A value that reads as JSON is JSON, and any other is text. */
export function collectPairs (pair: string, before: Record<string, unknown> = {}): Record<string, unknown> {
  const at = pair.indexOf('=')
  if (at < 1) { throw new InvalidArgumentError('Write it as KEY=VALUE.') }
  const [key, text] = [pair.slice(0, at), pair.slice(at + 1)]
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch {
    return { ...before, [key]: text }
  }
  checkNumbers(text, `the value of ${key}`)
  return { ...before, [key]: value }
}

/** What every command takes. */
export function withBasics (command: Command): Command {
  return command
    .optionsGroup('Options:')
    .option('--json', 'print JSON')
    .option('--config <file>', 'a YAML file of settings (or REACH_CONFIG)')
}

/** For a command that uses `invocation.hub()`. */
export function withHub (command: Command): Command {
  return withBasics(command)
    .optionsGroup('Away from the hub:')
    .option('--url <url>', 'the hub\'s HTTP side (or REACH_URL)')
    .option('--token <token>', 'what `reach token` prints (or REACH_TOKEN, which other users cannot see)')
}

/** For a command that uses `invocation.asMember()`. */
export function withMember (command: Command): Command {
  return withHub(command).option('--invite <invite>', 'join with this, with no need of a URL or token (or REACH_INVITE)')
}
