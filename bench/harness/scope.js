import { fork, spawn } from 'node:child_process'
import { on, once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'

const ANSWER_TIMEOUT = 180_000
const START_TIMEOUT = 20_000
const EXIT_TIMEOUT = 10_000

async function end (child) {
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) { return }
  const timer = setTimeout(() => child.kill('SIGKILL'), EXIT_TIMEOUT)
  // A worker exits by itself when its channel closes, which lets it write its profile.
  if (child.connected) { child.disconnect() } else { child.kill() }
  await once(child, 'exit')
  clearTimeout(timer)
}

/** A Node process that runs exported functions on request, one at a time. */
class Worker {
  constructor (name, child) {
    this.name = name
    this.child = child
  }

  // Calls the export `name` of the module at `url`, with an object that lives as long as the process, then `args`.
  async run (url, name, ...args) {
    const answers = on(this.child, 'message', { close: ['exit'], signal: AbortSignal.timeout(ANSWER_TIMEOUT) })
    this.child.send({ url, name, args })
    try {
      const { done, value } = await answers.next()
      if (done) { throw new Error(`the process ended with ${this.child.signalCode ?? this.child.exitCode}`) }
      const [answer] = value
      if (answer.error !== undefined) { throw new Error(answer.error) }
      return answer.result
    } catch (err) {
      throw new Error(`${this.name} failed in ${name}: ${(err.cause ?? err).message}`)
    } finally {
      await answers.return()
    }
  }

  stop () {
    return end(this.child)
  }
}

/** Owns the processes and files of one case, so that none outlives it. */
export class Scope {
  #children = []
  #closing

  constructor ({ name, profile }) {
    this.name = name
    this.profile = profile
    this.directory = mkdtempSync(join(tmpdir(), 'reach-bench-'))
  }

  worker (name) {
    const execArgv = ['--expose-gc']
    if (this.profile !== undefined) {
      execArgv.push('--cpu-prof', `--cpu-prof-dir=${this.profile}`, `--cpu-prof-name=${this.name.replace('/', '-')}.${name}.cpuprofile`)
    }
    // The user's own REACH_* settings must not reach what is measured as the defaults.
    const inherited = Object.entries(process.env).filter(([key]) => !key.startsWith('REACH_'))
    const env = { ...Object.fromEntries(inherited), REACH_HOME: this.directory }
    // Whatever a worker prints goes to stderr, so that stdout holds only results.
    return new Worker(name, this.#own(() => fork(new URL('worker.js', import.meta.url), { execArgv, env, stdio: ['ignore', 2, 2, 'ipc'] })))
  }

  // Starts another program, and resolves to the first match of `ready` in a line of `stream`.
  async program (command, args, { ready, env, stream = 'stderr' }) {
    const child = this.#own(() => spawn(command, args, { env, stdio: ['ignore', ...['stdout', 'stderr'].map(name => name === stream ? 'pipe' : 'ignore')] }))
    await once(child, 'spawn')
    let last = ''
    for await (last of createInterface({ input: child[stream], signal: AbortSignal.timeout(START_TIMEOUT) })) {
      const match = ready.exec(last)
      if (match !== null) {
        child[stream].resume()
        return match
      }
    }
    throw new Error(`${command} did not start: ${last}`)
  }

  close () {
    this.#closing ??= Promise.all(this.#children.map(end)).then(() => { rmSync(this.directory, { recursive: true, force: true }) })
    return this.#closing
  }

  #own (start) {
    if (this.#closing !== undefined) { throw new Error(`${this.name} was stopped`) }
    this.#children.push(start())
    return this.#children.at(-1)
  }
}
