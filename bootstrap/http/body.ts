import { readJson } from '../../node/json.ts'
import { KiB } from '../../protocols/limits.ts'
import type { HttpBindings } from '@hono/node-server'
import type { Context } from 'hono'

const MAX_BODY = 64 * KiB

export interface Env { Bindings: HttpBindings }

export async function body ({ env }: Context<Env>): Promise<unknown> {
  return await readJson(env.incoming, MAX_BODY, 'the request\'s body') ?? {}
}
