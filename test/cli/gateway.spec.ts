import { readdirSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { TestShell } from '../fixtures/shell.ts'

describe('reach gateway', () => {
  const shell = new TestShell()
  const call = async (url: string, token: string): Promise<Response> => fetch(`${url}/v1/call/who`, { method: 'POST', headers: { authorization: `Bearer ${token}` } })

  before(async () => {
    await shell.startHub()
    await (await shell.agent('provider')).provide('who', (_, { caller }) => caller.name)
  })
  after(async () => shell.stop())

  it('needs no settings beside the hub, keeps its token private and out of its log, and leaves on SIGTERM', async () => {
    const gateway = shell.start(['gateway', '--port', '0', '--log-level', 'debug'])
    await gateway.printed(/Ready/)
    const { url, token } = await shell.json<{ url: string, token: string }>(['gateway', 'token'])
    expect(await (await call(url, token)).json()).to.equal('gateway')
    await gateway.printed(/"caller":"owner".*POST \/v1\/call\/who 200/)
    expect(statSync(join(shell.home, 'gateway-token.json')).mode & 0o77).to.equal(0)
    const { code, stdout, stderr } = await gateway.kill('SIGTERM')
    expect([code, (stdout + stderr).includes(token), readdirSync(join(shell.home, 'gateways'))]).to.deep.equal([0, false, []])
  })

  it('takes its token from the environment, its callers from a file, and a name that its invite allows', async () => {
    writeFileSync(join(shell.home, 'reach.yaml'), '\ufeffgateway:\r\n  port: 0\r\n  callers:\r\n    - { name: idle, token: narrow }\r\n')
    const env = { REACH_GATEWAY_TOKEN: 'given\n', REACH_INVITE: await shell.hub.invite({ name: 'edge-*' }) }
    const [, url] = await shell.start(['gateway', '--config', 'reach.yaml'], { env }).printed(/url +(\S+)\n/)
    expect([await (await call(url, 'given')).json(), (await call(url, 'narrow')).status]).to.deep.equal(['edge-gateway', 403])
  })
})
