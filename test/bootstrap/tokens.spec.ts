import { once } from 'node:events'
import { readFileSync, readdirSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { accessApi } from '../../bootstrap/http/access-api.ts'
import { adminApi } from '../../bootstrap/http/api.ts'
import { askHub } from '../fixtures/admin-client.ts'
import { failure } from '../fixtures/outcomes.ts'
import { TestShell } from '../fixtures/shell.ts'
import type { Hub } from '../../bootstrap/index.ts'

describe('admin tokens', () => {
  let shell: TestShell
  let hub: Hub
  let ahead: number

  async function status (token: string, method: string, path: string, body?: object): Promise<number> {
    return (await askHub(hub, token, `${method} ${path}`, body)).status
  }

  beforeEach(async () => {
    shell = new TestShell()
    ahead = 0
    hub = await shell.startHub({ http: { port: 0 } }, { clock: { ...shell.platform.clock, now: () => Date.now() + ahead } })
  })
  afterEach(async () => shell.stop())

  it('let a reader change nothing, and an inviter do nothing else, on any route', async () => {
    const [reader, inviter] = (['read', 'invite'] as const).map(scope => hub.tokens.create({ name: scope, scopes: [scope] }).token)
    const routes = [...accessApi(hub).routes, ...adminApi(hub).routes, { method: 'PUT', path: '/added/later' }, { method: 'GET', path: '/added/later' }]
    for (const { method, path } of routes.filter(({ method }) => method !== 'ALL')) {
      const isRead = method === 'GET' ? path !== '/tokens' : /explain|check/.test(path)
      if (!isRead) { expect(await status(reader, method, path), `${method} ${path}`).to.equal(403) }
      expect(await status(inviter, method, path), `${method} ${path}`).to.equal(`${method} ${path}` === 'POST /invites' ? 201 : 403)
    }
    expect(await status(reader, 'GET', '/invites')).to.equal(200)
    expect(await status(reader, 'POST', '/agents/nobody/explain', { capability: 'x' })).to.equal(404)
    expect(hub.status().refusals['http scope']).to.be.above(routes.length)
  })

  it('do not let an inviter admit a hub or a relay', async () => {
    const { token } = hub.tokens.create({ name: 'ci', scopes: ['read', 'invite'] })
    for (const body of [{ hub: true }, { relay: true }]) {
      expect([await status(token, 'POST', '/invites', body), await status(hub.token, 'POST', '/invites', body)]).to.deep.equal([403, 201])
    }
    expect(await status(token, 'POST', '/invites', { hub: 'true' })).to.equal(400)
  })

  it('are kept only as hashes, outlast a restart, and end when they expire or are revoked', async () => {
    const [brief, kept] = [hub.tokens.create({ name: 'brief', ttl: 60_000 }).token, hub.tokens.create({ name: 'kept' }).token]
    expect(() => hub.tokens.create({ name: 'kept' })).to.throw('already named')
    expect(await status(brief, 'GET', '/status')).to.equal(200)
    ahead = 60_000
    expect(await status(brief, 'GET', '/status')).to.equal(401)

    await hub.stop()
    for (const file of readdirSync(shell.home, { recursive: true, withFileTypes: true }).filter(entry => entry.isFile())) {
      expect(readFileSync(join(file.parentPath, file.name), 'latin1')).to.not.include(kept.slice(-20))
    }
    hub = await shell.startHub({ http: { port: 0 } })
    expect(await status(kept, 'GET', '/status')).to.equal(200)
    hub.tokens.revoke('kept')
    expect(await status(kept, 'GET', '/status')).to.equal(401)
  })

  it('do not finish a request that began before their revocation', async () => {
    for (const [path, body] of [['tokens', '{"name":"spare","scopes":["admin"]}'], ['tasks/any/retry', '{}'], ['tasks/any/cancel', '{}']]) {
      const { token } = hub.tokens.create({ name: 'stolen', scopes: ['admin'] })
      const slow = request(`${hub.url}/api/v1/${path}`, { method: 'POST', agent: false, headers: { authorization: `Bearer ${token}`, expect: '100-continue' } })
      await once(slow, 'continue')
      hub.tokens.revoke('stolen')
      const [response] = await once(slow.end(body), 'response')
      expect(response.resume().statusCode, path).to.equal(403)
    }
    expect(hub.tokens.list().map(({ name }) => name)).to.deep.equal(['owner'])
  })

  it('are not repeated by a verb that was given one by mistake', async () => {
    for (const verb of [hub.revoke, hub.revokeInvite, hub.retire, async (name: string) => hub.tokens.revoke(name)]) {
      expect((await failure(Reflect.apply(verb, hub, [hub.token]), 'INVALID_INPUT', '[masked]')).message).to.not.include(hub.token.slice(-20))
    }
  })

  it('are made, listed and revoked by command, and commands beside the hub follow its own token\'s replacement', async () => {
    const token = (await shell.output(['tokens', 'create', 'ci', '--scope', 'invite'])).trim()
    const away = shell.elsewhere({ REACH_URL: hub.url, REACH_TOKEN: token })
    expect((await shell.run(['status'], away)).stderr).to.include('needs the scope "read"')

    const before = hub.token
    await shell.output(['tokens', 'revoke', 'owner'])
    expect(await status(before, 'GET', '/status')).to.equal(401)
    expect(await shell.output(['tokens', 'list'])).to.equal('ci\tinvite\tnever\ttoken/owner\nowner\tadmin\tnever\thub\n')
  })
})
