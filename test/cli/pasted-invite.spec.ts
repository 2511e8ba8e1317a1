import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { readInvite } from '../../protocols/membership/invite.ts'
import { LOOPBACK } from '../fixtures/network.ts'
import { until } from '../fixtures/outcomes.ts'
import { TestShell } from '../fixtures/shell.ts'

const pasted = (invite: string): string => ` “${invite.replace(/^.{4}|.{70}/g, '$& \\\r\n  \u200b')}” \n`

describe('an invite that was pasted with quotes, spaces and line breaks', function () {
  this.timeout(120_000)
  const shell = new TestShell()

  before(async () => shell.startHub({ http: { port: 0 } }))
  after(async () => shell.stop())

  it('makes a call, as a flag and as a variable', async () => {
    await (await shell.agent('provider')).provide('who', (_, { caller }) => caller.name)
    const invite = pasted(await shell.hub.invite({ name: 'visitor' }))

    expect(await shell.output(['call', 'who', '0', '--invite', invite], shell.elsewhere())).to.equal('"visitor"\n')
    expect(await shell.output(['call', 'who', '0'], shell.elsewhere({ REACH_INVITE: invite }))).to.equal('"visitor"\n')
  })

  it('starts a relay and a gateway', async () => {
    const { hub } = shell
    shell.start(['relay', '--listen', LOOPBACK, '--invite', pasted(await hub.invite({ relay: true }))], shell.elsewhere())
    shell.start(['gateway', '--listen', LOOPBACK, '--port', '0'], shell.elsewhere({ REACH_INVITE: pasted(await hub.invite({ name: 'door' })) }))

    await until(() => hub.status().relays.length === 1 && hub.agents().some(({ name }) => name === 'door'))
  })

  it('is revoked, by its text or its id', async () => {
    const invites = [await shell.hub.invite(), await shell.hub.invite()]
    const ids = invites.map(invite => readInvite(invite).id)

    await shell.output(['invites', 'revoke', pasted(invites[0])])
    await shell.hub.revokeInvite(pasted(ids[1]))

    expect(shell.hub.invites({ state: 'revoked' }).map(({ id }) => id)).to.have.members(ids)
  })

  it('starts a second hub', async () => {
    const first = shell.hub
    const second = await shell.startHub({ dataDir: join(shell.home, 'second'), invite: pasted(await first.invite({ hub: true })) })

    expect(second.network).to.equal(first.network)
  })
})
