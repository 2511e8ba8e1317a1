import { expect } from 'aegir/chai'
import { HOUR } from '../../protocols/limits.ts'
import { askHub } from '../fixtures/admin-client.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { SteppedClock } from '../fixtures/stepped-clock.ts'
import type { Hub } from '../../bootstrap/index.ts'

describe('logging in to the console', () => {
  let network: TestNetwork
  let clock: SteppedClock
  let hub: Hub

  const newCode = (): string => hub.loginLink().split('#login=')[1]
  const statusOf = async (token: string, route: string): Promise<number> => (await askHub(hub, token, route)).status
  const logIn = async (secret: string): Promise<string> => (await askHub<{ token: string }>(hub, secret, 'POST /session')).body.token

  before(async () => {
    network = new TestNetwork()
    clock = new SteppedClock(network.platform.clock)
    hub = await network.startHub({ http: { port: 0 } }, { clock })
  })
  after(async () => network.stop())

  it('serves anybody a page with no data, which may load nothing and be framed by nobody', async () => {
    const response = await fetch(hub.url)
    expect(await response.text()).to.include('<title>Agent-Reach').and.not.include(hub.network).and.not.include(hub.token)
    expect(response.headers.get('content-security-policy')).to.include("default-src 'none'").and.include("frame-ancestors 'none'").and.not.include('unsafe')
    expect(response.headers.get('referrer-policy')).to.equal('no-referrer')
  })

  it('takes a code once, for a session and nothing else, and sets no cookie', async () => {
    const code = newCode()
    expect(await statusOf(code, 'GET /status')).to.equal(401)

    const response = await fetch(`${hub.url}/api/v1/session`, { method: 'POST', headers: { authorization: `Bearer ${code}`, origin: 'http://127.0.0.1:1' } })
    expect([...response.headers.keys()].filter(name => /cookie|access-control/.test(name))).to.deep.equal([])
    expect(await statusOf((await response.json()).token, 'GET /status')).to.equal(200)
    expect(await statusOf(code, 'POST /session')).to.equal(401)
  })

  it('gives a session the scopes of the token behind it, until that is revoked', async () => {
    const { token } = hub.tokens.create({ name: 'viewer' })
    const link = async (): Promise<string> => (await askHub<{ code: string }>(hub, token, 'POST /logins')).body.code
    const [session, unused] = [await logIn(await link()), await link()]
    expect(await askHub(hub, session, 'GET /session')).to.nested.include({ 'body.name': 'viewer' })
    expect(await statusOf(session, 'POST /invites')).to.equal(403)

    hub.tokens.revoke('viewer')
    expect([await statusOf(session, 'GET /status'), await statusOf(unused, 'POST /session')]).to.deep.equal([401, 401])
  })

  it('lets no session outlive itself, and ends one on logging out', async () => {
    const session = await logIn(hub.token)
    expect([await statusOf(session, 'POST /logins'), await statusOf(session, 'POST /session')]).to.deep.equal([403, 401])

    expect([await statusOf(session, 'DELETE /session'), await statusOf(session, 'GET /status'), await statusOf(hub.token, 'GET /status')]).to.deep.equal([200, 401, 200])
  })

  it('lets a session make no token, admit no hub and export no root key', async () => {
    const session = await logIn(hub.token)
    const statuses = async (bearer: string): Promise<number[]> => (await Promise.all([
      askHub(hub, bearer, 'POST /tokens', { name: 'lasting' }), askHub(hub, bearer, 'POST /invites', { hub: true }), askHub(hub, bearer, 'POST /root-key/export'), askHub(hub, bearer, 'POST /invites', {})
    ])).map(({ status }) => status)

    expect(await statuses(session)).to.deep.equal([403, 403, 403, 201])
    expect(await statuses(hub.token)).to.deep.equal([201, 201, 200, 201])
  })

  it('lets a token that only invites log in, learn its rights, and log out', async () => {
    const { body: { code } } = await askHub<{ code: string }>(hub, hub.tokens.create({ name: 'doorman', scopes: ['invite'] }).token, 'POST /logins')
    const session = await logIn(code)
    expect(await askHub(hub, session, 'GET /session')).to.nested.include({ 'body.scopes[0]': 'invite' })

    expect([await statusOf(session, 'GET /status'), await statusOf(session, 'DELETE /session'), await statusOf(session, 'GET /session')]).to.deep.equal([403, 200, 401])
  })

  it('takes a session for the metrics, as it does a token', async () => {
    expect(await fetch(`${hub.url}/metrics`, { headers: { authorization: `Bearer ${await logIn(hub.token)}` } })).to.have.property('status', 200)
  })

  it('bounds each token\'s sessions, and ends none of another\'s', async () => {
    const { token } = hub.tokens.create({ name: 'restless' })
    const [owners, first] = [await logIn(hub.token), await logIn(token)]
    for (let made = 0; made < 64; made++) { await logIn(token) }

    expect([await statusOf(first, 'GET /status'), await statusOf(owners, 'GET /status')]).to.deep.equal([401, 200])
    expect(hub.status().refusals).to.include({ 'console logins': 1 })
  })

  it('keeps logins in the audit log, and their secrets out of it', async () => {
    await logIn(newCode())
    expect(JSON.stringify(await hub.audit({ limit: 1000 }))).to.include('logged in').and.not.include('reacht_')
  })

  it('says that a hub with no HTTP side has no link', async () => {
    const bare = await network.startHub({ dataDir: false })
    expect(() => bare.loginLink()).to.throw('http: false')
  })

  it('ends a code after an hour, and a session after twelve', async () => {
    const [code, session] = [newCode(), await logIn(newCode())]
    clock.dateAhead = HOUR
    expect([await statusOf(code, 'POST /session'), await statusOf(session, 'GET /status')]).to.deep.equal([401, 200])
    clock.dateAhead = 12 * HOUR
    expect(await statusOf(session, 'GET /status')).to.equal(401)
  })
})
