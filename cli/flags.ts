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
  checkNumbers(text, value, `the value of ${key}`)
  return { ...before, [key]: value }
}

/** `KEY=VALUE` pairs, or else CEL. Repeated expressions must all hold. */
function collectWhere (text: string, before?: Record<string, unknown> | string): Record<string, unknown> | string {
  const isPair = /^[^=<>!"'()]+=(?!=)/.test(text)
  if (isPair && typeof before !== 'string') { return collectPairs(text, before) }
  if (!isPair && typeof before !== 'object') { return before === undefined ? text : `(${before}) && (${text})` }
  throw new InvalidArgumentError('Give KEY=VALUE pairs or expressions, and not both.')
}

export interface SelectionFlags {
  to?: string
  where?: Record<string, unknown> | string
  providerVersion?: string
  session?: string
}

/** For a command that chooses among providers. */
export function withSelection (command: Command): Command {
  return command
    .option('--to <name>', 'a provider\'s name or peer id')
    .option('--where <condition>', 'KEY=VALUE for an attribute, or CEL such as \'gpus >= 2\'; may be repeated', collectWhere)
    .option('--provider-version <range>', 'a semver range, such as ^2.1')
    .option('--tenant <tenant>', 'the provider\'s tenant')
    .option('--session <id>', 'calls that share one go to one provider')
}

export function probability (text: string): number {
  if (text.trim() === '' || !(Number(text) >= 0 && Number(text) <= 1)) { throw new InvalidArgumentError('It must be a number from 0 to 1.') }
  return Number(text)
}

/** What every command takes. */
export function withBasics (command: Command): Command {
  return command
    .optionsGroup('Options:')
    .option('--json', 'print JSON')
    .option('--config <file>', 'a YAML file of settings (or REACH_CONFIG)')
}

/** For a command that stays up, and uses `invocation.logger()`. */
export function withLog (command: Command): Command {
  return command
    .optionsGroup('The log, on standard error:')
    .option('--log-level <level>', 'debug, info, warn, error or silent (default: info)')
    .option('--log-format <format>', 'text or json (default: text on a terminal, and json elsewhere)')
}

/** For a command that serves HTTP, whose settings are under `http`. */
export function withHttpAccess (command: Command): Command {
  return command
    .optionsGroup('Guarding the HTTP side:')
    .option('--http-cert <file>', 'serve TLS with this certificate, in PEM')
    .option('--http-key <file>', 'its private key')
    .option('--http-client-ca <file>', 'demand a client certificate under this CA')
    .option('--http-allow <range>', 'take connections only from this address or CIDR range; may be repeated', collect)
}

/** For a command that uses `invocation.hub()`. */
export function withHub (command: Command): Command {
  return withBasics(command)
    .optionsGroup('Away from the hub:')
    .option('--url <url>', 'the hub\'s HTTP side (or REACH_URL)')
    .option('--token <token>', 'what `reach token` prints (or REACH_TOKEN, which other users cannot see)')
    .option('--ca-file <file>', 'the CA that the hub\'s certificate is under, if it is a private one (or REACH_CA_FILE)')
    .option('--cert-file <file>', 'a client certificate, for mutual TLS or an issuer\'s invite (or REACH_CERT_FILE)')
    .option('--key-file <file>', 'its private key (or REACH_KEY_FILE)')
}

/** For a command that uses `invocation.asMember()`. */
export function withMember (command: Command): Command {
  return withHub(command)
    .option('--invite <invite>', 'join with this, with no need of a URL or token (or REACH_INVITE)')
    .option('--token-file <file>', 'a JWT, for an issuer\'s invite (or REACH_TOKEN_FILE)')
}
