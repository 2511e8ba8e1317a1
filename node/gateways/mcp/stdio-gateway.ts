import { z } from 'zod'
import { sleep } from '../../../protocols/clock.ts'
import { Events } from '../../../protocols/events.ts'
import { SECOND } from '../../../protocols/limits.ts'
import { jittered } from '../../../protocols/random.ts'
import { callback, checkSettings } from '../../options.ts'
import { asReachError } from '../core/failure.ts'
import { agentFor, gatewayOptions } from '../start-gateway.ts'
import { serveOnStreams } from './stdio.ts'
import type { McpStdioOptions } from './interface.ts'
import type { Listener } from '../../../protocols/events.ts'
import type { Agent } from '../../index.ts'
import type { Platform } from '../../platform/platform.ts'

const RETRY_WAIT = 2 * SECOND

const stdioOptions = gatewayOptions
  .pick({ agent: true, name: true, invite: true, listen: true, announce: true, dataDir: true, adapters: true, mcpTools: true })
  .extend({ signal: z.instanceof(AbortSignal).optional(), onWarning: callback<Listener<'warning'>>().optional() })

/** Keeps trying while waiting can help. With no invite it always can, since a hub may yet start on this host. */
async function join (given: McpStdioOptions, platform: Platform, events: Events, signal: AbortSignal): Promise<Agent> {
  const isInvited = given.agent !== undefined || (given.invite ?? platform.env.REACH_INVITE ?? '').trim() !== ''
  for (let told: string | undefined; ;) {
    try {
      return await agentFor(given, platform)
    } catch (err) {
      const { code, message, retryable } = asReachError(err)
      if (isInvited && !retryable) { throw err }
      if (message !== told) { events.emit('warning', { code, message: `the gateway has no tools until it joins, and keeps trying: ${told = message}` }) }
    }
    await sleep(platform.clock, jittered(RETRY_WAIT, platform.random), signal)
  }
}

/** A gateway whose one door is MCP, on this process's standard input and output. */
export async function runStdioGateway (given: McpStdioOptions, platform: Platform): Promise<void> {
  const { onWarning = () => {}, ...options } = checkSettings(stdioOptions, given, 'serveMcpStdio')
  const [events, done] = [new Events(), new AbortController()]
  const signal = options.signal ?? done.signal
  events.on('warning', onWarning)
  const joining = join(given, platform, events, done.signal)
  const own = joining.then(agent => agent === given.agent ? undefined : agent, () => {})
  void own.then(agent => agent?.on('warning', onWarning))
  try {
    await serveOnStreams(joining, options, { clock: platform.clock, events, input: process.stdin, output: process.stdout, signal })
  } finally {
    done.abort()
    await (await own)?.stop({ grace: 0 })
  }
}
