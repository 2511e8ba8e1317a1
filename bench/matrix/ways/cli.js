// A trip is a whole command, from the start of its process to the end.
import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { promisify } from 'node:util'
import { REACH } from '../../suites/mcp.js'
import { QUESTION, WORKFLOW } from '../providers.js'
import { thereAndBack } from '../there-and-back.js'

export const connect = ({ invite }) => ({ ...process.env, REACH_INVITE: invite })

// Resolves to the value on each line of the output.
async function reach (env, args, input) {
  const running = promisify(execFile)(process.execPath, [REACH, ...args, '-'], { env, maxBuffer: Infinity })
  running.child.stdin.end(JSON.stringify(input))
  return (await running).stdout.split('\n').slice(0, -1).map(line => JSON.parse(line))
}

const command = (...args) => env => async input => (await reach(env, args, input))[0]

export const call = command('call', 'echo')
export const ask = command('ask', QUESTION)
export const submit = command('call', '--task', 'echo')
export const stream = env => input => reach(env, ['call', '--stream', 'pieces'], input)

export function workflow (env) {
  const file = join(env.REACH_HOME, 'twice.yaml')
  writeFileSync(file, JSON.stringify(WORKFLOW))
  return command('workflow', 'run', file)(env)
}

export const publish = env => thereAndBack('cli', async (topic, listener) => {
  const child = spawn(process.execPath, [REACH, 'subscribe', topic], { env })
  process.on('exit', () => child.kill('SIGKILL'))
  createInterface({ input: child.stdout }).on('line', line => listener(JSON.parse(line)))
  await once(child.stderr, 'data')
}, (topic, input) => reach(env, ['publish', topic], input))
