import { Hono } from 'hono'
import { z } from 'zod'
import { jsonReply } from '../../node/http/replies.ts'
import { checkSettings, settings } from '../../node/options.ts'
import { body } from './body.ts'
import { checkNoSession } from './scopes.ts'
import type { Env } from './body.ts'
import type { Hub, RetireOptions } from '../interface.ts'

const withKey = settings({ rootKey: z.string('must be the text of the root key') })

/** The routes for the root key and for retiring hubs. All are POST, so that none is open to a token that only reads. */
export function keysApi (hub: Hub): Hono<Env> {
  const api = new Hono<Env>()
  api.post('/hubs/:id/retire', async context => {
    const options = await body(context) as RetireOptions
    return jsonReply(await context.var.acting(async () => hub.retire(context.req.param('id'), options)) ?? null)
  })
  api.post('/root-key/export', context => {
    checkNoSession(context, 'export the root key')
    return jsonReply({ rootKey: context.var.acting(() => hub.rootKey.export()) })
  })
  for (const verb of ['import', 'remove'] as const) {
    api.post(`/root-key/${verb}`, async context => {
      const { rootKey } = checkSettings(withKey, await body(context), `root ${verb}`)
      context.var.acting(() => { hub.rootKey[verb](rootKey) })
      return jsonReply({ holdsRootKey: hub.rootKey.isHeld })
    })
  }
  return api
}
