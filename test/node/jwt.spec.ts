import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { SignJWT, UnsecuredJWT } from 'jose'
import { jwtSetting } from '../../node/http/jwt-settings.ts'
import { JwtVerifier } from '../../node/http/jwt.ts'
import { listenHttp } from '../../node/http/listen.ts'
import { checkSettings } from '../../node/options.ts'
import { Events } from '../../protocols/events.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { AS_LOOPBACK, TokenKey, certify } from '../fixtures/organisation.ts'
import type { JwtOptions } from '../../node/http/jwt-settings.ts'

const iss = 'https://issuer.example.com'

describe('the JWT verifier', () => {
  let network: TestNetwork
  let key: TokenKey
  let ahead: number

  function verifier (options: Partial<JwtOptions>): JwtVerifier {
    const { storage, clock } = network.platform
    return new JwtVerifier(checkSettings(jwtSetting, { issuer: iss, audience: 'reach', require: { sub: '*' }, ...options }, 'jwt'), { storage, clock: { ...clock, monotonic: () => ahead } })
  }

  beforeEach(async () => {
    network = new TestNetwork()
    key = await TokenKey.make('one')
    ahead = 0
  })
  afterEach(async () => network.stop())

  it('maps claims whose keys have dots, and holds them to what is required', async () => {
    const pods = verifier({
      keys: { keys: [key.jwk] },
      claims: { tenant: 'kubernetes.io.namespace', name: 'kubernetes.io.serviceaccount.name', roles: 'groups' },
      require: { 'kubernetes.io.namespace': ['prod-*'] }
    })
    const pod = async (namespace: string, name?: string): Promise<string> => key.sign({ iss, groups: ['ops', 'Domain Users'], 'kubernetes.io': { namespace, serviceaccount: { name } } })

    expect(await pods.verify(await pod('prod-eu', 'billing'))).to.deep.include({ subject: 'someone', tenant: 'prod-eu', name: 'billing', roles: ['ops'] })
    await expect(pods.verify(await pod('test', 'billing'))).to.be.rejectedWith('is not one that is admitted')
    await expect(pods.verify(await pod('prod-eu'))).to.be.rejectedWith('has no claim')
    await expect(pods.verify(await pod('prod-eu', '../x'))).to.be.rejectedWith('a name must be')
  })

  it('refuses each kind of bad token, and says which it is', async () => {
    const claims = { iss, aud: 'reach', sub: 'x', exp: 9e9 }
    const bad = [
      ['has expired', await key.sign({ iss, exp: 1 })],
      ['has no valid "exp"', await key.sign({ iss, exp: undefined })],
      ['is not valid yet', await key.sign({ iss, nbf: 9e9 })],
      ['is not for the audience reach', await key.sign({ iss, aud: 'other' })],
      ['is not from the issuer', await key.sign({ iss: 'other' })],
      ['was not signed by', await (await TokenKey.make('one')).sign({ iss })],
      ['public-key signature', new UnsecuredJWT(claims).encode()],
      ['public-key signature', await new SignJWT(claims).setProtectedHeader({ alg: 'HS256' }).sign(Buffer.from(JSON.stringify(key.jwk)))],
      ['is not a JWT', 'nonsense']
    ]
    for (const [message, token] of bad) { await expect(verifier({ keys: { keys: [key.jwk] } }).verify(token)).to.eventually.be.rejectedWith(message).and.include({ code: 'DENIED' }) }
  })

  it('reads a key set as an editor saves it, and tries each key on a token that names none', async () => {
    const unnamed = await TokenKey.make()
    const keys = join(network.home, 'jwks.json')
    writeFileSync(keys, `\ufeff${JSON.stringify({ keys: [key.jwk, unnamed.jwk] })}\r\n`)
    expect(await verifier({ keys }).verify(await unnamed.sign({ iss }))).to.include({ subject: 'someone' })
  })

  it('discovers a private issuer\'s keys, follows their rotation without hammering it, and outlasts its outage', async () => {
    const tls = await certify(network.home, { CN: 'issuer' }, AS_LOOPBACK)
    const bearerFile = join(network.home, 'token')
    writeFileSync(bearerFile, 'ours\n')
    const keys = [key.jwk]
    let fetches = 0
    const side = await listenHttp((request: Request): Response => {
      if (request.headers.get('authorization') !== 'Bearer ours') { return new Response('', { status: 401 }) }
      fetches += Number(request.url.endsWith('/jwks'))
      return Response.json(request.url.endsWith('/jwks') ? { keys } : { issuer: side.url, jwks_uri: `${side.url}/jwks` })
    }, { host: '127.0.0.1', port: 0, cert: tls.cert, key: tls.key }, new Events())
    const next = await TokenKey.make('two')
    const [first, second] = await Promise.all([key, next].map(async one => one.sign({ iss: side.url })))
    const cluster = verifier({ issuer: side.url, ca: tls.cert, bearerFile })
    try {
      await expect(verifier({ issuer: side.url, bearerFile }).verify(first)).to.eventually.be.rejectedWith('certificate').and.include({ code: 'UNAVAILABLE' })
      await expect(verifier({ issuer: side.url, ca: tls.cert }).verify(first)).to.be.rejectedWith('status 401')
      await cluster.verify(first)
      await Promise.all(Array.from({ length: 20 }, async () => expect(cluster.verify(second)).to.be.rejectedWith('was not signed')))
      expect(fetches).to.be.at.most(2)
      keys.push(next.jwk)
      ahead += 6000
      await cluster.verify(second)
    } finally {
      await side.close()
    }
    ahead += 600_000
    await cluster.verify(second)
    ahead += 3_600_000
    await expect(cluster.verify(second)).to.be.rejectedWith('cannot get the keys')
  })

  it('takes no keys in the clear from another host', () => {
    expect(() => verifier({ jwksUrl: 'http://issuer.example.com/jwks' })).to.throw('must be an https URL')
    expect(() => verifier({ issuer: 'http://issuer.example.com' })).to.throw('must be an https URL')
  })

  it('admits all of an issuer\'s subjects only when told to', () => {
    for (const require of [undefined, {}]) {
      expect(() => checkSettings(jwtSetting, { issuer: 'https://login.example.com', audience: 'reach', require }, 'jwt')).to.throw('must say whom to admit')
    }
  })
})
