import { existsSync } from 'node:fs'
import { halvesOf } from '../../node/lines-file.ts'
import { systemPlatform } from '../../node/platform/system.ts'
import { RECORDING_VERSION, line } from '../../node/recording/format.ts'
import { readUsersFile } from '../../node/users-file.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import type { Line, LineOf } from '../../node/recording/format.ts'

/** `ended` is missing if the agent died first, or is still at it. */
export type Called = LineOf<'called'> & { ended?: LineOf<'ended'> }
export type Received = LineOf<'received'> & { ended?: LineOf<'ended'>, called: Called[] }

export interface Recording {
  start: LineOf<'start'>
  received: Received[]
  /** What the agent called of its own accord. */
  unprompted: Called[]
  /** Lines that a crash cut short, or that are damaged. */
  unreadable: number
}

function parse (text: string): Line | undefined {
  try {
    return line.parse(JSON.parse(text))
  } catch {
    return undefined
  }
}

/** Reads a recording, with its older half if that is beside it. */
export function readRecording (path: string): Recording {
  const { storage } = systemPlatform()
  const texts = halvesOf(path).filter(half => half === path || existsSync(half)).flatMap(half => readUsersFile('the recording', half, storage).split('\n'))
  const parsed = texts.map(text => text.trim()).filter(text => text !== '').map(parse)
  const lines = parsed.filter(each => each !== undefined)
  const starts = lines.filter(each => each.type === 'start')
  const refuse = (why: string): never => { throw new ReachError('INVALID_INPUT', `${path} ${why}`) }
  if (starts.length === 0) { refuse('is not a recording. Make one with createAgent({ record: FILE }).') }
  if (starts.some(({ version }) => version > RECORDING_VERSION)) { refuse('was recorded by a newer release of agent-reach. Upgrade to replay it.') }
  const agents = new Set(starts.map(({ agent }) => agent))
  if (agents.size > 1) { refuse(`holds the recordings of several agents (${[...agents].join(', ')}). Give each a file of its own.`) }

  const [received, called] = [new Map<string, Received>(), new Map<string, Called>()]
  const unprompted: Called[] = []
  for (const each of lines) {
    if (each.type === 'received') { received.set(each.id, { ...each, called: [] }) }
    if (each.type === 'ended') { Object.assign(received.get(each.id) ?? called.get(each.id) ?? {}, { ended: each }) }
    if (each.type === 'called') {
      called.set(each.id, each)
      const siblings = each.parent === undefined ? unprompted : received.get(each.parent)?.called
      siblings?.push(each)
    }
  }
  return { start: starts[starts.length - 1], received: [...received.values()].sort((a, b) => a.at - b.at), unprompted, unreadable: parsed.length - lines.length }
}
