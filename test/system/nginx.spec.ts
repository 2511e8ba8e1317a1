import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { startConnectProxy } from '../fixtures/connect-proxy.ts'
import { freePort } from '../fixtures/loopback.ts'
import { ROOT, TestProcess } from '../fixtures/process.ts'
import { TestShell } from '../fixtures/shell.ts'
import { STEERED, SteeredAgent } from '../fixtures/steered-agent.ts'

describe('a hub behind nginx with TLS', () => {
  let shell: TestShell
  let env: Record<string, string>
  let outer: number

  before(async () => {
    shell = new TestShell()
    const [key, certificate, config] = ['key.pem', 'certificate.pem', 'nginx.conf'].map(name => join(shell.home, name))
    const inner = await freePort()
    await new TestProcess('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost', '-keyout', key, '-out', certificate]).succeeded()
    outer = await freePort()
    const site = readFileSync(join(ROOT, 'deploy', 'nginx.conf'), 'utf8')
      .replace('listen 443', `listen 127.0.0.1:${outer}`).replace('1:8504', `1:${inner}`).replace(/\S+fullchain.pem/, certificate).replace(/\S+privkey.pem/, key)
    const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(name => `${name}_temp_path ${shell.home};`).join(' ')
    writeFileSync(config, `daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {} http { access_log off; ${folders}\n${site} }`)
    const nginx = new TestProcess('nginx', ['-p', shell.home, '-c', config, '-e', 'stderr'])
    shell.onStop(async () => nginx.kill())
    await nginx.printed(/getrlimit/)
    await shell.start(['hub', '--listen', `/ip4/127.0.0.1/tcp/${inner}/ws`, '--announce', `/dns4/localhost/tcp/${outer}/tls/ws`, '--http-port', '0']).printed(/Ready/)
    env = { REACH_HOME: join(shell.home, 'elsewhere'), REACH_INVITE: (await shell.output(['invite'])).trim(), NODE_EXTRA_CA_CERTS: certificate, HTTPS_PROXY: '', https_proxy: '', NO_PROXY: '', no_proxy: '' }
  })

  after(async () => shell.stop())

  it('serves agents that reach it only there, directly or through HTTPS_PROXY', async () => {
    const proxy = await startConnectProxy(shell)
    const provider = new TestProcess(process.execPath, [STEERED, 'provider'], { env })
    shell.onStop(async () => provider.kill())
    await SteeredAgent.ready(provider)

    expect(await shell.output(['call', 'echo.provider', '42'], { env: { ...env, HTTPS_PROXY: proxy.url } })).to.equal('42\n')
    expect(proxy.asked).to.deep.equal([`localhost:${outer}`])
  })

  it('is refused by an agent that does not trust its certificate', async () => {
    const { code, stdout } = await shell.run(['doctor'], { env: { ...env, REACH_HOME: join(shell.home, 'wary'), NODE_EXTRA_CA_CERTS: '' } })
    expect(stdout).to.match(/^fail\thub\t.*self-signed certificate/)
    expect(code).to.equal(1)
  })
})
