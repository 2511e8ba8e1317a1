import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { loadSettings } from '../../cli/settings/load.ts'
import type { Settings } from '../../cli/settings/schema.ts'

const TAKEN = ['listen', 'httpPort', 'httpHost', 'timeout', 'ttl', 'tenant', 'token', 'url']

describe('the command line\'s settings', () => {
  let folder: string

  async function load (file: string | Buffer, env: NodeJS.ProcessEnv = {}, flags: object = {}): Promise<Settings> {
    writeFileSync(join(folder, 'reach.yaml'), file)
    return loadSettings({ ...flags }, TAKEN, { REACH_CONFIG: join(folder, 'reach.yaml'), ...env })
  }

  beforeEach(() => { folder = mkdtempSync(join(tmpdir(), 'reach-test-')) })
  afterEach(() => { rmSync(folder, { recursive: true }) })

  it('come from flags, then variables, then the file', async () => {
    const file = 'timeout: 1s\nttl: 1s\ntenant: filed\nhttp: { port: 1, host: localhost }'
    const env = { REACH_TIMEOUT: '2s', REACH_TTL: '2m', REACH_TENANT: '', REACH_HTTP_PORT: '0' }

    expect(await load(file, env, { timeout: '1.5h' })).to.deep.equal({ timeout: 5_400_000, ttl: 120_000, tenant: 'filed', http: { port: 0, host: 'localhost' } })
  })

  it('leave out what a command has no flag for', async () => {
    expect(await load('dataDir: /hub', { REACH_ANNOUNCE: 'not checked' })).to.deep.equal({})
  })

  it('take several addresses in any source', async () => {
    const listen = ['/ip4/127.0.0.1/tcp/1', '/ip6/::1/tcp/1']
    for (const settings of [await load(`listen: [${listen.join(', ')}]`), await load('', { REACH_LISTEN: listen.join(', ') }), await load('', {}, { listen })]) {
      expect(settings).to.deep.include({ listen })
    }
  })

  it('name the flag and the address that is wrong', async () => {
    await expect(load('', {}, { listen: ['/ip4/127.0.0.1/tcp/1', 'localhost'] })).to.be.rejectedWith('--listen: "localhost" is not a TCP multiaddr')
  })

  it('read a file as Windows saves it', async () => {
    expect(await load('\ufeff# ours\r\n\r\ntimeout: 30 S \r\n')).to.include({ timeout: 30_000 })
  })

  it('name the file, the line and the near key', async () => {
    await expect(load('ttl: 1d\n\nhttp:\n  host: localhost\n  prot: 1\n')).to.be.rejectedWith('reach.yaml:5: http: "prot" is not a setting. Did you mean "port"?')
    await expect(load('# ours\nDatadir: x')).to.be.rejectedWith('reach.yaml:2: "Datadir" is not a setting. Did you mean "dataDir"?')
    await expect(load('listen:\n  - /ip4/127.0.0.1/tcp/1\n  - localhost:8500')).to.be.rejectedWith('reach.yaml:3: listen[1]: "localhost:8500" is not a TCP multiaddr')
    await expect(load('ttl: 1d\nttl: 2d')).to.be.rejectedWith('reach.yaml:2: Map keys must be unique')
    await expect(load('ttl: 1d\rhttp:\r')).to.be.rejectedWith('reach.yaml:2: http: has no value')
    await expect(load('ttl:\u00a01d\ntenant: acme')).to.be.rejectedWith('reach.yaml:1: this line has a no-break space')
    await expect(load(Buffer.from('\ufeffttl: 1d', 'utf16le'))).to.be.rejectedWith('not UTF-8 text')
  })

  it('name the flag or variable that is wrong, and guess no unit', async () => {
    await expect(load('', {}, { timeout: '30' })).to.be.rejectedWith('--timeout: must be a duration with its unit')
    await expect(load('', { REACH_TIMEOUT: '5 parsecs' })).to.be.rejectedWith('REACH_TIMEOUT: must be a duration')
    await expect(load('', { REACH_HTTP_PORT: '70000' })).to.be.rejectedWith('REACH_HTTP_PORT: must be a port')
    await expect(load('', { REACH_URL: 'localhost:8501' })).to.be.rejectedWith('REACH_URL: must be a URL')
  })

  it('repeat no secret in an error', async () => {
    for (const file of ['token: "hunter2', 'token: hunter2 !', 'url: http://me:hunter2@localhost']) {
      await expect(load(file)).to.eventually.be.rejected().with.property('message').that.does.not.include('hunter2')
    }
  })
})
