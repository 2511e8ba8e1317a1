// Hubs, each in a process of its own, and crowds of members, many to a process.
import { subscribe } from 'node:diagnostics_channel'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { LISTEN } from './loopback.js'

/** An agent takes about 0.7 MB, and a collection of a much larger heap can outlast the dial timeout. */
const WHOLE = { add: 'addAgents', aProcess: 1000 }
/** Each holds two file descriptors. */
export const LIGHT = { add: 'addLightMembers', aProcess: 5000 }
const BATCH = 100
const STARTING_AT_ONCE = 8

export class HubProcess {
  constructor (scope, name) {
    Object.assign(this, { scope, name, dataDir: join(scope.directory, name) })
  }

  // Starts it, or starts it again from its folder.
  async start (invite) {
    this.worker = this.scope.worker(this.name)
    await this.run('startHub', this.dataDir, invite)
    return this
  }

  run (name, ...args) {
    return this.worker.run(import.meta.url, name, ...args)
  }

  kill () {
    this.worker.child.kill('SIGKILL')
  }
}

/** Agent number N provides `work.N`, and watches the capability of the one before it. */
export class Crowd {
  size = 0
  workers = []

  constructor (scope, invite, name = 'agents', kind = WHOLE) {
    Object.assign(this, { scope, invite, name, kind })
  }

  async growTo (size) {
    while (this.workers.length * this.kind.aProcess < size) { this.workers.push(this.scope.worker(`${this.name}-${this.workers.length}`)) }
    await Promise.all(this.workers.map(async worker => {
      while (this.size < size) {
        const from = this.size
        this.size = Math.min(size, from + BATCH)
        await worker.run(import.meta.url, this.kind.add, this.invite, from, this.size)
      }
    }))
    return this
  }

  async bytes () {
    return (await Promise.all(this.workers.map(worker => worker.run(import.meta.url, 'socketBytes')))).reduce((sum, bytes) => sum + bytes)
  }
}

export async function startHub (state, dataDir, invite) {
  const { createHub } = await import('../../dist/bootstrap/index.js')
  state.hub = await createHub({ listen: LISTEN, http: false, dataDir, invite: invite ?? undefined })
  state.away = 0
  state.hub.on('member', member => { state.away += Number(member.state === 'offline' || member.state === 'suspect') })
}

export const invite = (state, options) => state.hub.invite(options)

/**
 * `away` counts the times that a member was shown as offline or suspect.
 *
 * @param state
 */
export const status = state => ({ ...state.hub.status(), away: state.away })

export function usage () {
  const { user, system } = process.cpuUsage()
  return { at: performance.now(), cpu: (user + system) / 1000, rss: process.memoryUsage.rss() }
}

// Resolves to the time on the wall clock at which `count` members had joined, or to null after `patience`.
export async function joinedBy (state, count, patience) {
  for (const end = Date.now() + patience; Date.now() < end; await sleep(count > 1000 ? 500 : 10)) {
    if (state.hub.status().joined >= count) { return Date.now() }
  }
  return null
}

export async function addAgents (state, invite, from, to) {
  const { createAgent } = await import('../../dist/node/index.js')
  if (state.agents === undefined) {
    Object.assign(state, { agents: [], sockets: [] })
    for (const channel of ['net.client.socket', 'net.server.socket']) { subscribe(channel, ({ socket }) => state.sockets.push(socket)) }
  }
  await startEach(from, to, async ({ name, provides: { name: capability, ...described }, watches }) => {
    const start = () => createAgent({ name, invite, listen: LISTEN, dataDir: false })
    // As a supervisor would: a thousand agents share this event loop, and all the processes a few cores.
    const agent = await start().catch(start).catch(start)
    await agent.provide(capability, described, input => input)
    await agent.find(watches)
    state.agents.push(agent)
  })
}

export async function addLightMembers (state, invite, from, to) {
  const { startLightMember } = await import('./light-member.js')
  await startEach(from, to, async part => { (state.members ??= []).push(await startLightMember({ ...part, invite })) })
}

async function startEach (from, to, start) {
  let next = from
  await Promise.all(Array.from({ length: STARTING_AT_ONCE }, async () => {
    for (let index = next++; index < to; index = next++) {
      await start({ name: `agent-${index}`, provides: { name: `work.${index}`, description: 'Answers with its input' }, watches: `work.${Math.max(0, index - 1)}` })
    }
  }))
}

/**
 * In both directions, on every socket of every agent in this process.
 *
 * @param root0
 * @param root0.sockets
 */
export function socketBytes ({ sockets }) {
  return sockets.reduce((bytes, socket) => bytes + socket.bytesRead + (socket.bytesWritten ?? 0), 0)
}
