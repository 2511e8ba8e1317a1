import { join } from 'node:path'
import { z } from 'zod'
import { ReachError, messageOf } from '../../../protocols/reach-error.ts'
import { isAlive, readNotices } from '../../notices.ts'
import { checkSettings } from '../../options.ts'
import { tokenSetting } from '../settings.ts'
import type { Platform } from '../../platform/platform.ts'

const tokenFile = z.object({ version: z.literal(1), token: z.string().min(1) })

const notice = tokenFile.extend({ pid: z.int().positive(), started: z.number(), url: z.string() })

export function givenToken ({ env: { REACH_GATEWAY_TOKEN: text = '' } }: Platform): string | undefined {
  return text.trim() === '' ? undefined : checkSettings(tokenSetting, text, 'REACH_GATEWAY_TOKEN')
}

/** The token of the gateways under this `REACH_HOME` that were given none. The first to ask makes it. */
export function storedToken ({ storage, random }: Platform): string {
  const path = join(storage.home, 'gateway-token.json')
  try {
    const kept = storage.read(path)
    if (kept !== undefined) { return tokenFile.parse(JSON.parse(kept)).token }
    const token = random.bytes(32).toString('base64url')
    storage.write(path, JSON.stringify({ version: 1, token }))
    return token
  } catch (err) {
    // A parser's message would quote the token.
    const why = err instanceof SyntaxError || err instanceof z.ZodError ? 'it is damaged. Remove it' : `${messageOf(err)}. Set REACH_HOME`
    throw new ReachError('INVALID_CONFIG', `cannot keep the gateway's token in ${path}: ${why}, or give a token as REACH_GATEWAY_TOKEN.`)
  }
}

function notices (storage: Platform['storage']): Array<z.output<typeof notice> & { path: string }> {
  return readNotices(storage, 'gateways', notice).sort((a, b) => b.started - a.started)
}

/** The gateway that was started last on this host. With none running, the token that one would have. */
export function localGateway (platform: Platform): { url?: string, token: string } {
  return notices(platform.storage).find(({ pid }) => isAlive(pid)) ?? { token: givenToken(platform) ?? storedToken(platform) }
}

/** Tells clients on this host where the gateway is. Returns a function that takes the notice down. */
export function postNotice ({ storage, clock, random }: Platform, facts: { name: string, url: string, token: string }): () => void {
  for (const { path, pid } of notices(storage)) { if (!isAlive(pid)) { storage.remove(path) } }
  const path = join(storage.home, 'gateways', `${random.bytes(8).toString('hex')}.json`)
  storage.write(path, JSON.stringify({ version: 1, pid: process.pid, started: clock.now(), ...facts }))
  return () => { storage.remove(path) }
}
