import { writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { HOUR, MINUTE } from '../../protocols/limits.ts'
import { CREDENTIAL } from '../../protocols/membership/credential.ts'
import { ForeignPeer } from '../fixtures/foreign-peer.ts'
import { LOOPBACK } from '../fixtures/network.ts'
import { nextEvent } from '../fixtures/next-event.ts'
import { TokenKey } from '../fixtures/organisation.ts'
import { failure, until } from '../fixtures/outcomes.ts'
import { TestShell } from '../fixtures/shell.ts'
import { SteppedClock } from '../fixtures/stepped-clock.ts'
import type { Hub, HubOptions } from '../../bootstrap/index.ts'

const iss = 'https://kubernetes.default.svc.cluster.local'

describe('enrolment with a JWT', () => {
  let shell: TestShell
  let key: TokenKey
  let issuers: HubOptions['issuers']
  let hub: Hub
  let invite: string

  const token = async (namespace: string, name: string, claims: object = {}): Promise<string> => (
    key.sign({ iss, sub: `system:serviceaccount:${namespace}:${name}`, exp: 9e9, 'kubernetes.io': { namespace, serviceaccount: { name } }, ...claims })
  )

  async function pod (namespace: string, name: string, claims: object = {}): Promise<string> {
    const file = join(shell.home, `${namespace}.${name}.jwt`)
    writeFileSync(file, `${await token(namespace, name, claims)}\r\n`)
    return file
  }

  beforeEach(async () => {
    shell = new TestShell()
    key = await TokenKey.make('one')
    const claims = { tenant: 'kubernetes.io.namespace', name: 'kubernetes.io.serviceaccount.name', roles: 'groups' }
    issuers = { cluster: { jwt: { issuer: iss, audience: 'reach', keys: { keys: [key.jwk] }, claims, require: { sub: '*' } } } }
    hub = await shell.startHub({ issuers })
    invite = await hub.invite({ issuer: 'cluster', roles: ['pod'] })
  })
  afterEach(async () => shell.stop())

  it('takes the tenant, name and roles from the claims, and keeps tenants\' folders apart', async () => {
    const billing = await shell.agent('billing', { invite, tokenFile: await pod('prod', 'billing') })
    await billing.provide('whoami', (_, { caller }) => caller)
    const shop = await shell.agent('shop', { invite }, { env: { REACH_TOKEN_FILE: await pod('prod', 'shop', { groups: ['sales'] }) } })
    expect(await shop.call('whoami')).to.deep.include({ name: 'shop', tenant: 'prod', roles: ['pod', 'sales'] })

    await shop.stop()
    expect(await shell.agent('shop', { invite, tokenFile: await pod('test', 'shop') })).to.include({ tenant: 'test' })
    expect(await shell.agent('shop', { invite, tokenFile: await pod('prod', 'shop') })).to.include({ id: shop.id })
  })

  it('counts the name as fixed: no other token and no open invite can take it', async () => {
    expect(hub.checkPolicy({ policies: [{ tenant: 'prod', rules: [{ action: 'allow', caller: 'billing', capabilities: ['*'], provide: ['*'] }] }] }).warnings).to.deep.equal([])
    const peer = await ForeignPeer.start(shell)
    await peer.enrol({ invite, name: 'billing', proof: { kind: 'jwt', token: await token('prod', 'billing') } })
    expect(CREDENTIAL.open(peer.credential as Uint8Array).content).to.include({ named: true })

    await failure(shell.agent('billing', { invite, tokenFile: await pod('prod', 'shop') }), 'DENIED', 'is for the name "shop"')
    await failure(shell.agent('billing', { invite: await hub.invite({ tenant: 'prod' }) }), 'DENIED', 'reserved')
    await failure(shell.agent('shop', { invite: await hub.invite({ issuer: 'cluster', tenant: 'bank' }), tokenFile: await pod('prod', 'shop') }), 'DENIED', 'is for the tenant "prod"')
  })

  it('admits and renews nobody on the invite or the credential alone', async () => {
    const peer = await ForeignPeer.start(shell)
    const proof = { kind: 'jwt', token: await token('prod', 'shop') }
    expect((await peer.enrol({ invite, name: 'shop' })).error?.message).to.include('takes a token')
    await peer.enrol({ invite, name: 'shop', proof })
    const renew = peer.credential

    expect((await peer.enrol({ renew })).error?.message).to.include('takes a token')
    expect((await peer.enrol({ renew, proof: { kind: 'jwt', token: await token('prod', 'shop', { sub: 'other' }) } })).error?.message).to.include('another subject')
    expect((await peer.enrol({ renew, proof })).error).to.equal(undefined)
  })

  it('says what is wrong with the token or its file', async () => {
    await failure(shell.agent('shop', { invite }), 'INVALID_CONFIG', 'REACH_TOKEN_FILE')
    await failure(shell.agent('shop', { invite, tokenFile: join(shell.home, 'none') }), 'INVALID_CONFIG', 'does not exist')
    await failure(shell.agent('shop', { invite, tokenFile: await pod('prod', 'shop', { exp: 1 }) }), 'DENIED', 'has expired')
    await failure(hub.invite({ issuer: 'clutser' }), 'INVALID_CONFIG', 'It has cluster')
  })

  it('reads the file again at each renewal, and stays joined while it is bad', async () => {
    const clock = new SteppedClock(shell.platform.clock)
    const shop = await shell.agent('shop', { invite, tokenFile: await pod('prod', 'shop') }, { clock })
    await pod('prod', 'shop', { exp: 1 })
    const warned = nextEvent(shop, 'warning', { code: 'DENIED' })
    clock.dateAhead = 13 * HOUR
    clock.step(MINUTE / 2)
    expect((await warned).message).to.match(/not renewed.*has expired/)
    expect(hub.agents()[0]).to.deep.include({ state: 'online', roles: ['pod'] })

    await pod('prod', 'shop', { groups: ['promoted'] })
    clock.step(5 * MINUTE)
    await until(() => hub.agents()[0].roles.includes('promoted'))
    expect((await hub.audit({ caller: 'shop' })).entries.map(({ action }) => action)).to.deep.equal(['enrolled', 'tried to renew', 'renewed'])
  })

  it('lets roles follow the claims after the hub that admitted the member was retired', async () => {
    const second = await shell.startHub({ issuers, dataDir: join(shell.home, 'second'), invite: await hub.invite({ hub: true }) })
    invite = await second.invite({ issuer: 'cluster' })
    await (await shell.agent('shop', { invite, tokenFile: await pod('prod', 'shop') })).stop()
    await until(() => hub.status().members === 1)
    await hub.retire(second.id)

    await shell.agent('shop', { invite, tokenFile: await pod('prod', 'shop', { groups: ['promoted'] }) })
    expect(hub.agents()[0].roles).to.deep.equal(['promoted'])
  })

  it('keeps a revoked subject out at every hub and under every invite, and nobody else, until an invite names it', async () => {
    const second = await shell.startHub({ issuers, dataDir: join(shell.home, 'second'), invite: await hub.invite({ hub: true }) })
    const tokenFile = await pod('prod', 'shop')
    const subject = 'system:serviceaccount:prod:shop'
    const older = await second.invite({ issuer: 'cluster', subject })
    await shell.agent('shop', { invite, tokenFile })
    await until(() => hub.status().members === 1)
    await hub.revoke('shop')
    await until(() => second.status().revoked === 1)
    await hub.stop()

    for (const any of [invite, older, await second.invite({ issuer: 'cluster' })]) { await failure(shell.agent('shop', { invite: any, tokenFile, dataDir: false }), 'DENIED', 'was revoked') }
    await shell.agent('billing', { invite, tokenFile: await pod('prod', 'billing') })
    const pardon = await second.invite({ issuer: 'cluster', subject })
    await failure(shell.agent('billing', { invite: pardon, tokenFile: await pod('prod', 'billing'), dataDir: false }), 'DENIED', 'another subject')
    await shell.agent('shop', { invite: pardon, tokenFile, dataDir: false })
    expect((await second.revokeInvite(invite, { members: true })).members.map(({ name }) => name)).to.deep.equal(['billing'])
  })

  it('goes on to a hub that has the issuer', async () => {
    await shell.startHub({ dataDir: join(shell.home, 'second'), invite: await hub.invite({ hub: true }) })
    const both = await hub.invite({ issuer: 'cluster' })
    await Promise.all(['a', 'b', 'c', 'd', 'e', 'f'].map(async name => shell.agent(name, { invite: both, tokenFile: await pod('prod', name) })))
    expect(hub.status().members).to.equal(6)
  })

  it('works from the command line, with the issuers in a file', async () => {
    await hub.stop()
    const file = join(shell.home, 'issuers.yaml')
    writeFileSync(join(shell.home, 'jwks.json'), JSON.stringify({ keys: [key.jwk] }))
    await failure(shell.startHub({ issuers: shell.home }), 'INVALID_CONFIG', `cannot read the issuers file ${shell.home}`)
    writeFileSync(file, `sso: { jwt: { issuer: "${iss}", audience: reach, keys: ~/no-such-jwks.json, require: { sub: "*" } } }`)
    await failure(shell.startHub({ issuers: file }), 'INVALID_CONFIG', join(homedir(), 'no-such-jwks.json'))
    writeFileSync(file, `sso:\n  life: 1h\n  jwt:\n    issuer: ${iss}\n    audiense: reach\n`)
    await failure(shell.startHub({ issuers: file }), 'INVALID_CONFIG', 'issuers.yaml:5', 'Did you mean "audience"?')
    writeFileSync(file, `\ufeffsso:\r\n  life: 1h\r\n  jwt: { issuer: "${iss}", audience: reach, keys: jwks.json, require: { sub: "*" }, claims: { name: kubernetes.io.serviceaccount.name } }\r\n`)
    await shell.start(['hub', '--listen', LOOPBACK, '--http-port', '0', '--issuers', file], { cwd: '/' }).printed(/Ready/)
    await (await shell.agent('mirror', { invite: undefined })).provide('whoami', (_, { caller }) => caller.name)

    const away = shell.elsewhere({ REACH_INVITE: await shell.output(['invite', '--issuer', 'sso']), REACH_TOKEN_FILE: await pod('prod', 'ada') })
    for (let run = 0; run < 2; run++) { expect(await shell.json(['call', 'whoami'], away)).to.equal('ada') }
    expect(await shell.json(['audit', '--outcome', 'denied'])).to.have.property('entries').with.length(1)
  })
})
