import { once } from 'node:events'
import { copyFileSync, writeFileSync } from 'node:fs'
import { connect } from 'node:net'
import { basename, join } from 'node:path'
import { expect } from 'aegir/chai'
import { requestHttp } from '../../node/http/request.ts'
import { LOOPBACK } from '../fixtures/network.ts'
import { AS_CA, AS_CLIENT, AS_LOOPBACK, certify } from '../fixtures/organisation.ts'
import { TestShell } from '../fixtures/shell.ts'
import type { Issued } from '../fixtures/organisation.ts'

describe('a guarded HTTP side', () => {
  let shell: TestShell
  let ca: Issued, server: Issued

  beforeEach(async () => {
    shell = new TestShell()
    ca = await certify(shell.home, { CN: 'CA' }, AS_CA)
    server = await certify(shell.home, { CN: 'hub' }, AS_LOOPBACK, ca)
  })
  afterEach(async () => shell.stop())

  it('is reached beside the hub with no flags, whatever name its certificate is for', async () => {
    const named = await certify(shell.home, { CN: 'hub.example.com' }, [{ name: 'subjectAltName', altNames: [{ type: 2, value: 'hub.example.com' }] }], ca)
    const file = join(shell.home, 'reach.yaml')
    writeFileSync(file, `http: { port: 0, cert: ${basename(named.cert)}, key: ${basename(named.key)}, allow: 127.0.0.0/8 }`)
    await shell.start(['hub', '--listen', LOOPBACK, '--config', file], { cwd: '/' }).printed(/https:[^]*Ready/)

    expect(await shell.json(['status'])).to.include({ members: 0 })
  })

  it('admits only clients under its CA, and the command says what it lacks', async () => {
    const [client, forged] = await Promise.all([ca, undefined].map(async issuer => certify(shell.home, { CN: 'ops' }, AS_CLIENT, issuer)))
    const hub = await shell.startHub({ http: { port: 0, cert: server.cert, key: server.key, clientCa: ca.cert } })
    const away = shell.elsewhere({ REACH_URL: hub.url, REACH_TOKEN: hub.token })

    expect((await shell.run(['status'], away)).stderr).to.include('--ca-file')
    expect((await shell.run(['status', '--ca-file', ca.cert], away)).stderr).to.include('client certificate')
    await expect(requestHttp(`${hub.url}/healthz`, { ...forged.pem, ca: ca.pem.cert })).to.be.rejected()
    expect(await shell.json(['status', '--ca-file', ca.cert, '--cert-file', client.cert, '--key-file', client.key], away)).to.include({ id: hub.id })
    expect(hub.status().refusals['http tls']).to.be.at.least(2)
  })

  it('closes connections from addresses that are not listed, and counts them', async () => {
    const hub = await shell.startHub({ http: { port: 0, cert: server.cert, key: server.key, allow: ['127.0.0.2', '10.0.0.0/8', '::1'] } })

    await expect(requestHttp(`${hub.url}/healthz`, { ca: ca.pem.cert })).to.be.rejected()
    expect(hub.status().refusals).to.include({ 'http address': 1 })
  })

  it('takes up a renewed certificate, and keeps the last good one while the files disagree', async () => {
    let ahead = 0
    const { clock } = shell.platform
    const hub = await shell.startHub({ http: { port: 0, cert: server.cert, key: server.key } }, { clock: { ...clock, monotonic: () => clock.monotonic() + ahead } })
    const renewed = await certify(shell.home, { CN: 'renewed' }, AS_LOOPBACK)
    for (const [part, trusted] of [['cert', ca], ['key', renewed]] as const) {
      copyFileSync(renewed[part], server[part])
      ahead += 6000
      expect(await requestHttp(`${hub.url}/healthz`, { ca: trusted.pem.cert })).to.include({ status: 200 })
    }
  })

  it('stops though a client has not begun its handshake', async () => {
    const hub = await shell.startHub({ http: { port: 0, cert: server.cert, key: server.key } })
    const socket = connect(Number(new URL(hub.url).port), '127.0.0.1').on('error', () => {})
    await once(socket, 'connect')
    await Promise.all([hub.stop(), new Promise(resolve => socket.on('close', resolve))])
    expect(socket.destroyed).to.equal(true)
  })

  it('names what is wrong with its settings, and never falls back to plain HTTP', async () => {
    const wrong = {
      'needs its key too': { cert: server.cert },
      'needs the server\'s own cert and key': { clientCa: ca.cert },
      'does not belong to': { cert: server.cert, key: ca.key },
      'holds no certificate': { cert: server.key, key: server.key },
      'holds no private key': { cert: server.cert, key: server.cert },
      'does not exist': { cert: join(shell.home, 'none'), key: server.key },
      'and not its text': server.pem,
      'is not an address or a range': { allow: '10.0.0.0/33' },
      'must not be empty': { allow: [] }
    }
    for (const [message, http] of Object.entries(wrong)) { await expect(shell.startHub({ dataDir: false, http: { port: 0, ...http } })).to.be.rejectedWith(message) }
  })
})
