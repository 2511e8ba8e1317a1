import { z } from 'zod'
import { waitUpTo } from '../../protocols/clock.ts'
import { Events } from '../../protocols/events.ts'
import { MiB, SECOND } from '../../protocols/limits.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { serveHttp } from '../http/listen.ts'
import { checkSettings, settings } from '../options.ts'
import { logEvents, loggerSetting } from '../telemetry/log.ts'
import { startGuestAgent, startOwnAgent } from './agents.ts'
import { Bodies } from './core/bodies.ts'
import { Entrance } from './core/entrance.ts'
import { fetchHandler } from './core/fetch-side.ts'
import { nodeListener, upgradeListener } from './core/node-side.ts'
import { givenToken, postNotice, storedToken } from './core/notice.ts'
import { Origins } from './core/origins.ts'
import { Patience } from './core/patience.ts'
import { Tokens } from './core/tokens.ts'
import { Traffic } from './core/traffic.ts'
import { HttpDoor } from './http/door.ts'
import { HealthDoor } from './http/health.ts'
import { sdkDoors } from './sdk-doors.ts'
import { gatewayShape } from './settings.ts'
import { SocketDoor } from './socket/door.ts'
import type { Door } from './core/door.ts'
import type { Gateway, GatewayOptions } from './interface.ts'
import type { HttpSide } from '../http/listen.ts'
import type { Agent } from '../index.ts'
import type { Platform } from '../platform/platform.ts'

const DEFAULT_PORT = 8502
const RESUME_WINDOW = 10 * SECOND
const DEFAULT_GRACE = 10 * SECOND
/** How long requests that were cut short have, to say so to their clients. */
const LAST_WORDS = SECOND / 2

/** `createAgent` checks these. */
const passedOn = z.custom<never>().optional()
const agentShape = { invite: passedOn, listen: passedOn, announce: passedOn, dataDir: passedOn, store: passedOn, allowedTenants: passedOn, adapters: passedOn }

export const gatewayOptions = settings({
  ...gatewayShape,
  ...agentShape,
  agent: z.custom<Agent>(value => typeof (value as Partial<Agent> | null)?.capabilities === 'function', 'must be an agent. Did you await createAgent()?').optional(),
  port: z.union([z.int().min(0).max(65535), z.literal(false)], 'must be a port, from 0 to 65535, or false').default(DEFAULT_PORT),
  resumeWindow: z.number().nonnegative().optional(),
  logger: loggerSetting
})

const stopOptions = settings({ grace: z.number().nonnegative().or(z.literal(Infinity)).default(DEFAULT_GRACE) })

export async function agentFor (given: GatewayOptions, platform: Platform): Promise<Agent> {
  const own = Object.entries(given).filter(([key, value]) => value !== undefined && (key === 'name' || key in agentShape))
  if (given.agent === undefined) { return startOwnAgent('gateway', { ...Object.fromEntries(own), logger: given.logger }, platform) }
  if (own.length > 0) { throw new ReachError('INVALID_CONFIG', `createGateway: "${own[0][0]}" is for an agent that the gateway starts, and it was given one.`) }
  return given.agent
}

/** Builds a gateway from its parts, on any platform. */
export async function startGateway (given: GatewayOptions, platform: Platform): Promise<Gateway> {
  const options = checkSettings(gatewayOptions, given, 'createGateway')
  const { port, host = '127.0.0.1', hosts = [], origins = [], callers = [], basePath = '', maxBody = 64 * MiB, resumeWindow = RESUME_WINDOW, publicUrl, logger } = options
  const { clock, random } = platform
  const events = new Events()
  const token = options.token ?? givenToken(platform) ?? storedToken(platform)
  const tokens = new Tokens(token, callers, platform, events)
  const agent = await agentFor(given, platform)
  const replies = {}
  logEvents(events, logger, clock, { agent: agent.name })
  const parts = { agent, clock, random, events }
  const sockets = new SocketDoor(parts, maxBody, async (caller, name, invite) => (
    startGuestAgent(caller, { name, invite, logger, listen: given.listen, dataDir: given.dataDir === false ? false : undefined }, platform)
  ))
  const doors: Door[] = [
    sockets,
    ...sdkDoors(parts, options),
    new HttpDoor(parts, resumeWindow),
    new HealthDoor(agent, events, replies)
  ]
  const traffic = new Traffic()
  const entrance = new Entrance({
    ...parts, basePath, publicUrl, logger, replies, tokens, doors, origins: new Origins({ host, hosts, origins, publicUrl }, events), bodies: new Bodies(maxBody, events)
  })
  const [listener, upgrade] = [nodeListener(entrance, traffic), upgradeListener(entrance, traffic, sockets.upgrade.bind(sockets))]
  let side: HttpSide | undefined, takeDown: (() => void) | undefined, stopped: Promise<void> | undefined

  const patience = new Patience(clock)
  const shutDown = async (): Promise<void> => {
    takeDown?.()
    entrance.close()
    await patience.waitFor(Promise.all([...doors.map(async door => door.drain?.()), traffic.idle()]))
    traffic.abort()
    await Promise.all(doors.map(async door => door.close?.()))
    await waitUpTo(clock, LAST_WORDS, traffic.idle())
    await side?.close()
    if (given.agent === undefined) { await agent.stop({ grace: patience.left }) }
  }
  const stop: Gateway['stop'] = async (how = {}) => {
    patience.limit(checkSettings(stopOptions, how, 'stop').grace)
    return (stopped ??= shutDown())
  }

  try {
    side = port === false ? undefined : await serveHttp({ request: listener, upgrade }, { ...options, host, port }, events, platform)
    // One that keeps nothing on disk may have no disk to write to.
    if (side !== undefined && given.dataDir !== false) { takeDown = postNotice(platform, { name: agent.name, url: side.url + basePath, token }) }
  } catch (err) {
    await stop({ grace: 0 })
    throw err
  }
  return {
    agent,
    token,
    url: side && side.url + basePath,
    fetch: fetchHandler(entrance, traffic),
    listener,
    upgrade,
    on: (event, heard) => events.on(event, heard),
    stats: () => ({ refusals: { ...events.refusals } }),
    stop,
    [Symbol.asyncDispose]: async () => stop()
  }
}
