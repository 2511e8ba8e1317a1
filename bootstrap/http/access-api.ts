import { Hono } from 'hono'
import { z } from 'zod'
import { jsonReply } from '../../node/http/replies.ts'
import { checkSettings, settings } from '../../node/options.ts'
import { inviteOptions } from '../invites.ts'
import { body } from './body.ts'
import { checkNoSession, checkScope, needs } from './scopes.ts'
import type { Env } from './body.ts'
import type { Hub, TokenOptions } from '../interface.ts'

const revocation = settings({ member: z.string('must be a name or a peer id'), tenant: z.string().optional() })
const inviteRevocation = settings({ invite: z.string().optional(), members: z.boolean().optional() })

/** The routes that decide who gets in, and tell who did. */
export function accessApi (hub: Hub): Hono<Env> {
  const api = new Hono<Env>()
  api.get('/invites', ({ req }) => jsonReply(hub.invites(req.query())))
  api.post('/invites', needs('invite'), async context => {
    const options = checkSettings(inviteOptions, await body(context), 'invite')
    // A hub can sign anything, and a relay is offered to every tenant.
    if (options.hub || options.relay) { checkScope(context, 'admin') }
    if (options.hub) { checkNoSession(context, 'admit a hub') }
    return jsonReply({ invite: await context.var.acting(async () => hub.invite(options)) }, 201)
  })
  api.delete('/invites/:id', async context => {
    const { invite = context.req.param('id'), members } = checkSettings(inviteRevocation, await body(context), 'revokeInvite')
    return jsonReply(await context.var.acting(async () => hub.revokeInvite(invite, { members })))
  })
  api.post('/revocations', async context => {
    const { member, tenant } = checkSettings(revocation, await body(context), 'revoke')
    return jsonReply(await context.var.acting(async () => hub.revoke(member, { tenant })))
  })
  api.get('/audit', async ({ req }) => jsonReply(await hub.audit({ ...req.query(), limit: Number(req.query('limit') ?? 100) })))
  api.get('/tokens', needs('admin'), () => jsonReply(hub.tokens.list()))
  api.post('/tokens', async context => {
    checkNoSession(context, 'make a token')
    const options = await body(context) as TokenOptions
    return jsonReply(context.var.acting(() => hub.tokens.create(options)), 201)
  })
  api.delete('/tokens/:name', context => jsonReply(context.var.acting(() => hub.tokens.revoke(context.req.param('name')))))
  return api
}
