import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { holdPort } from '../fixtures/loopback.ts'
import { LOOPBACK } from '../fixtures/network.ts'
import { TestShell } from '../fixtures/shell.ts'
import type { AgentReport, HubStatus } from '../../bootstrap/index.ts'

describe('reach hub', function () {
  this.timeout(120_000)
  let shell: TestShell

  beforeEach(() => { shell = new TestShell() })
  afterEach(async () => shell.stop())

  const SIGNALS = ['SIGINT', 'SIGTERM'] as const
  SIGNALS.forEach(signal => {
    it(`says where it listens, logs no secret, and stops cleanly on ${signal}`, async () => {
      const hub = await shell.spawnHub()
      const [url] = await hub.printed(/http:\S+/)
      const token = (await shell.output(['token'])).trim()
      await shell.agent('weather', { invite: undefined })
      await hub.printed(/online default\/weather/)
      expect((await fetch(`${url}/healthz`)).status).to.equal(200)

      const { code, stdout, stderr } = await hub.kill(signal)
      expect(code).to.equal(0)
      expect(stdout + stderr).to.not.include('reach1_').and.not.include(token)
      expect(readdirSync(join(shell.home, 'hubs'))).to.deep.equal([])
    })
  })

  it('takes its settings from a file, whose paths start at the file', async () => {
    mkdirSync(join(shell.home, 'etc'))
    writeFileSync(join(shell.home, 'etc', 'hub.yaml'), `listen: [${LOOPBACK}]\nannounce: /dns4/localhost/tcp/1\nhttp:\n  port: 0\ndataDir: kept\n`)
    const [line] = await shell.start(['hub', '--config', 'etc/hub.yaml', '--json']).printed(/.*\n/)

    expect(JSON.parse(line)).to.deep.include({ isNewNetwork: true, addresses: ['/dns4/localhost/tcp/1'] })
    expect(existsSync(join(shell.home, 'etc', 'kept', 'state.db'))).to.equal(true)
  })

  it('says that a port or its folder is in use', async () => {
    const { addresses: [address], url } = await shell.startHub({ http: { port: 0 } })
    const attempts = [[address, '0', 'second'], [LOOPBACK, new URL(url).port, 'second'], [LOOPBACK, '0', 'hub']]
    for (const [listen, port, folder] of attempts) {
      const { code, stderr } = await shell.run(['hub', '--listen', listen, '--http-port', port, '--data-dir', folder])
      expect(code).to.equal(2)
      expect(stderr).to.match(/^INVALID_CONFIG: .*in use.*\n$/)
    }
  })

  it('keeps members, the directory, spent invites and revocations through SIGKILL', async () => {
    const hub = await shell.spawnHub()
    const [single, closed] = await Promise.all([shell.output(['invite', '--uses', '1']), shell.output(['invite'])])
    const stays = await shell.agent('stays', { invite: single })
    const left = await shell.agent('left', { invite: undefined })
    const banned = await shell.agent('banned', { invite: closed })
    await stays.provide('ping', () => 'pong')
    await left.provide('gone', () => 1)
    expect(await left.call('ping')).to.equal('pong')
    await shell.output(['revoke', 'banned'])
    await banned.stop()
    const { id, network, addresses } = await shell.json<HubStatus>(['status'])

    await hub.kill('SIGKILL')
    const release = await holdPort(shell, addresses[0])
    expect(await left.call('ping'), 'a call with the hub dead').to.equal('pong')
    expect((await shell.run(['status'])).stderr).to.match(/^UNREACHABLE: /)
    // It cannot rejoin, so only the disk can tell the new hub of it.
    await left.stop()
    await release()
    await shell.spawnHub()

    expect(await shell.json(['status'])).to.deep.include({ id, network, addresses, members: 2, revoked: 1 })
    expect((await shell.json<AgentReport[]>(['agents', 'list'])).map(({ id, capabilities }) => [id, capabilities])).to.deep.equal([[left.id, ['gone']], [stays.id, ['ping']]])
    expect(await shell.json(['call', 'ping'])).to.equal('pong')
    await expect(shell.agent('late', { invite: single })).to.be.rejectedWith('the invite is spent')
    await expect(shell.agent('disguised', { invite: closed })).to.be.rejectedWith('the invite was closed')
    await expect(shell.agent('banned', { invite: undefined })).to.be.rejectedWith('revoked')
  })
})
