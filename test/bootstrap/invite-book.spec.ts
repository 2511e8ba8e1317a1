import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { readInvite } from '../../protocols/membership/invite.ts'
import { failure, until } from '../fixtures/outcomes.ts'
import { TestShell } from '../fixtures/shell.ts'
import type { Hub, InviteReport } from '../../bootstrap/index.ts'

describe('listing and revoking invites', () => {
  let shell: TestShell
  let first: Hub

  const report = (hub: Hub, invite: string): InviteReport | undefined => hub.invites().find(({ id }) => id === readInvite(invite).id)
  const addHub = async (): Promise<Hub> => shell.startHub({ dataDir: join(shell.home, 'second'), invite: await first.invite({ hub: true }) })

  beforeEach(async () => {
    shell = new TestShell()
    first = await shell.startHub({ http: { port: 0 } })
  })
  afterEach(async () => shell.stop())

  it('lists at every hub what each invite allows and how it stands, and never its text', async () => {
    const once = await first.invite({ name: 'billing', tenant: 'acme', roles: ['finance'], uses: 1 })
    await shell.agent('billing', { invite: once })
    const second = await addHub()
    const open = await second.invite({ ttl: 'never' })

    for (const hub of [first, second]) {
      await until(() => report(hub, open) !== undefined)
      expect(hub.invites({ tenant: 'acme' })).to.have.length(1)
      expect(report(hub, once)).to.deep.include({ name: 'billing', roles: ['finance'], uses: 1, used: 1, state: 'spent', hub: first.id, by: 'program' })
      expect(report(hub, open)).to.include({ state: 'open', expires: null, hub: second.id })
      expect(JSON.stringify(hub.invites())).to.not.include('reach1_')
    }
  })

  it('holds a revocation at a hub that was down when it was made, and keeps the members', async () => {
    const second = await addHub()
    const invite = await second.invite()
    await (await shell.agent('early', { invite })).stop()
    await until(() => report(first, invite)?.used === 1)
    await second.stop()
    await first.revokeInvite(readInvite(invite).id)

    const back = await shell.startHub({ dataDir: join(shell.home, 'second') })
    await until(() => report(back, invite)?.state === 'revoked')
    await first.stop()
    await failure(shell.agent('late', { invite }), 'DENIED', 'the invite was revoked')
    await shell.agent('early', { invite })
  })

  it('revokes a leaked invite by its text, with all that came by it', async () => {
    const invite = await first.invite()
    await Promise.all([shell.agent('one', { invite }), shell.agent('two', { invite }), shell.agent('bystander')])

    expect(await shell.output(['invites', 'revoke', invite, '--members'])).to.match(/Revoked one/).and.match(/Revoked two/)
    expect(first.status()).to.include({ members: 1, revoked: 2 })
    expect(await shell.output(['invites', 'list'])).to.not.include(readInvite(invite).id)
    await failure(first.revokeInvite('0123'), 'INVALID_INPUT', 'no invite has the id')
  })

  it('replaces the invite for agents beside the hub when that is revoked', async () => {
    await first.revokeInvite(first.invites()[0].id)
    expect(await shell.agent('local', { invite: undefined })).to.include({ tenant: 'default' })
  })

  it('lets a revoked member return through no invite that it ever used, at any hub', async () => {
    const second = await addHub()
    const invites = [await first.invite(), await first.invite()]
    for (const invite of invites) { await (await shell.agent('rogue', { invite })).stop() }
    await until(() => report(second, invites[1])?.used === 1 && report(first, invites[1])?.used === 1)
    await first.revoke('rogue')
    await until(() => invites.every(invite => report(second, invite)?.state !== 'open'))

    for (const invite of invites) { await failure(shell.agent('reborn', { invite, dataDir: false }), 'DENIED', 'Ask for a new one') }
  })
})
