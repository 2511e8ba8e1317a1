import { isAbsolute } from 'node:path'
import { pathToFileURL } from 'node:url'
import { startOwnAgent } from '../node/gateways/agents.ts'
import { expose } from '../node/gateways/expose/expose.ts'
import { readExposeFile, typed } from '../node/gateways/expose/file.ts'
import { upstreamSetting } from '../node/gateways/expose/settings.ts'
import { checkSettings } from '../node/options.ts'
import { systemPlatform } from '../node/platform/system.ts'
import { maskText } from '../protocols/masking.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import { untilAborted } from './invocation.ts'
import type { Invocation } from './invocation.ts'
import type { ExposeFile } from '../node/gateways/expose/file.ts'
import type { Codec, ExposeEvent, ExposeOptions, Exposed } from '../node/gateways/expose/interface.ts'

export type Kind = 'mcp' | 'a2a' | 'http' | 'grpc'

export interface ExposeFlags extends Record<string, unknown> {
  name?: string
  allowTenant?: string[]
  header?: string[]
  env?: string[]
  only?: string[]
}

/** Flags that go by their setting's name, and take its value. */
const AS_THEY_ARE = ['prefix', 'concurrency', 'rate', 'idempotent', 'serverId', 'cwd', 'stream', 'method', 'codec', 'description', 'proto', 'include']

function pairs (texts: string[] | undefined, separator: string, alone: (name: string) => string): Record<string, string> | undefined {
  return texts && Object.fromEntries(texts.map(text => {
    const at = text.indexOf(separator)
    return at < 0 ? [text, alone(text)] : [text.slice(0, at).trim(), text.slice(at + 1)]
  }))
}

function targetOf (kind: Kind, args: string[]): Record<string, unknown> {
  if (kind === 'http') { return { capability: args[0], http: args[1] } }
  // The shell has had its turn at a command's words.
  return { [kind]: kind !== 'mcp' || (args.length === 1 && /^(\w+:\/\/|\$\{)/.test(args[0])) ? args[0] : args.map(word => word.replace(/\$\{[A-Za-z_]\w*\}/g, '$$$&')) }
}

async function withCodec (options: ExposeOptions): Promise<ExposeOptions> {
  if (!('http' in options) || typeof options.codec !== 'string' || !isAbsolute(options.codec)) { return options }
  try {
    return { ...options, codec: (await import(pathToFileURL(options.codec).href) as { default?: Codec }).default ?? {} as Codec }
  } catch (err) {
    throw new ReachError('INVALID_CONFIG', `cannot load the codec ${options.codec}: ${messageOf(err)}.`)
  }
}

async function serve (file: ExposeFile, { flags, settings: { invite, listen, announce, dataDir }, output, interrupted, logger }: Invocation<ExposeFlags>): Promise<void> {
  const upstreams = await Promise.all(file.expose.map(withCodec))
  const allowedTenants = flags.allowTenant ?? file.allowedTenants
  const log = await logger()
  const agent = await startOwnAgent('expose', { name: flags.name ?? file.name, allowedTenants, invite, listen, announce, dataDir, logger: log }, systemPlatform())
  const exposed: Exposed[] = []
  try {
    for (const [index, options] of upstreams.entries()) {
      const label = upstreams.length > 1 ? `expose[${index}]: ` : ''
      const onEvent = (event: ExposeEvent): void => {
        const fields = { agent: agent.name, event: `upstream:${event.type}`, upstream: index }
        if (event.type !== 'provided') {
          log[event.type === 'warning' ? 'warn' : 'info'](fields, maskText(`${label}${event.type}: ${event.message}`))
        } else if (exposed.length > index && !interrupted.aborted) {
          log.info(fields, `${label}provides ${event.capabilities.join(', ') || 'nothing'}`)
        }
      }
      exposed.push(await expose(agent, { ...options, onEvent }, { signal: interrupted }).catch((err: ReachError) => { throw new ReachError(err.code, label + messageOf(err)) }))
    }
    const [{ id, name }, capabilities] = [agent, exposed.flatMap(one => one.capabilities)]
    await output.report({ id, name, capabilities }, async () => output.lines(`"${name}" is ${id}, and provides`, ...capabilities.map(one => `  ${one}`), 'Ready.'))
    await untilAborted(interrupted)
  } finally {
    await Promise.all(exposed.map(async one => one.stop()))
    await agent.stop()
  }
}

export async function exposeByFlags (kind: Kind, invocation: Invocation<ExposeFlags>): Promise<void> {
  const { args, flags } = invocation
  const given = Object.entries({
    ...targetOf(kind, args),
    ...Object.fromEntries(AS_THEY_ARE.map(name => [name, flags[name]])),
    attributes: flags.attribute,
    only: flags.only?.flatMap(list => list.split(',')).map(name => name.trim()),
    env: pairs(flags.env, '=', name => `\${${name}}`),
    headers: pairs(flags.header, ':', () => { throw new ReachError('INVALID_CONFIG', '--header: write it as \'Name: value\'.') })
  }).filter(([, value]) => value !== undefined)
  const options = checkSettings(upstreamSetting(typed('.', process.env)), Object.fromEntries(given), 'reach expose')
  return serve({ expose: [{ ...options, timeout: invocation.settings.timeout }] }, invocation)
}

export async function exposeByFile (invocation: Invocation<ExposeFlags>): Promise<void> {
  return serve(readExposeFile(invocation.args[0], systemPlatform()), invocation)
}
