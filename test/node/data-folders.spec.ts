import { mkdirSync, readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect } from 'aegir/chai'
import Sqlite from 'libsql'
import { systemPlatform } from '../../node/platform/system.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { failure } from '../fixtures/outcomes.ts'
import { TestProcess } from '../fixtures/process.ts'

const NO_INVITE = { invite: undefined }

describe('data folders', () => {
  let network: TestNetwork
  let dataDir: string

  const everything = (): string[] => readdirSync(network.home, { recursive: true, encoding: 'utf8' }).map(name => join(network.home, name))

  beforeEach(async () => {
    network = new TestNetwork()
    dataDir = join(network.home, 'my state', '代理')
    await network.startHub()
  })
  afterEach(async () => network.stop())

  it('gives replicas an id each, and a restarted one the lowest free folder', async () => {
    const invite = await network.hub.invite({ tenant: 'acme:eu' })
    const [first, second] = [await network.agent('worker', { invite }), await network.agent('worker', { invite })]
    expect(first.id).not.to.equal(second.id)
    await Promise.all([first.stop(), second.stop()])
    await network.hub.stop()
    const again = [await network.agent('worker', NO_INVITE), await network.agent('worker', NO_INVITE)]
    expect(again.map(({ id, tenant }) => [id, tenant])).to.deep.equal([[first.id, 'acme:eu'], [second.id, 'acme:eu']])
    await failure(network.agent('worker', NO_INVITE), 'INVALID_CONFIG', 'has no invite', 'REACH_INVITE')
  })

  it('gives a restarted agent its own folder although `reach doctor` is reading that', async () => {
    const first = await network.agent('worker')
    const folder = dirname(everything().find(path => path.endsWith(join('worker', '0', 'lock'))) ?? '')
    expect(network.platform.storage.borrow(folder)).to.equal(undefined)
    await first.stop()
    // It reads on for a while after it is told that the agent is starting.
    const doctor = new TestProcess(process.execPath, ['--input-type=module', '--eval', `
      import { diskStorage } from './dist/node/platform/disk-storage.js'
      const folder = diskStorage('').borrow(${JSON.stringify(folder)})
      console.log('reading')
      process.stdin.once('data', () => setTimeout(() => { folder.release(); process.exit() }, 300))`])
    network.onStop(async () => doctor.kill())
    await doctor.printed(/reading/)
    await new Promise(resolve => doctor.child.stdin.write('starting', resolve))

    expect((await network.agent('worker', NO_INVITE)).id).to.equal(first.id)
  })

  it('asks which is meant when a name has joined several tenants', async () => {
    for (const tenant of ['acme', 'globex']) { await (await network.agent('worker', { invite: await network.hub.invite({ tenant }) })).stop() }
    await failure(network.agent('worker', NO_INVITE), 'INVALID_CONFIG', 'several', 'acme', 'globex')
  })

  it('leaves nothing to match after a first start that failed', async () => {
    await failure(network.agent('worker', { invite: await network.hub.invite({ tenant: 'acme', name: 'another' }) }), 'DENIED')
    expect(await network.agent('worker', NO_INVITE)).to.include({ tenant: 'default' })
  })

  it('keeps an explicit folder for one agent at a time, and for that agent alone', async () => {
    const owner = await network.agent('owner', { dataDir })
    await failure(network.agent('owner', { dataDir }), 'INVALID_CONFIG', dataDir, 'in use')
    await owner.stop()
    await failure(network.agent('guest', { dataDir }), 'INVALID_CONFIG', 'belongs to "owner"')
    await failure(network.agent('owner', { dataDir, invite: await network.hub.invite({ tenant: 'acme' }) }), 'INVALID_CONFIG', 'tenant "default"')
    await failure(network.startHub({ dataDir }), 'INVALID_CONFIG', 'does not hold hub state')
    expect(await network.agent('owner', { dataDir, ...NO_INVITE })).to.include({ id: owner.id })
  })

  it('names dataDir: false for a folder that cannot be written, which then needs no disk', async () => {
    // A file in the folder's place stops root too.
    const blocked = join(network.home, 'file')
    writeFileSync(blocked, '')
    const { storage } = systemPlatform({ REACH_HOME: blocked })
    await failure(network.agent('agent', { dataDir: join(blocked, 'state') }), 'INVALID_CONFIG', blocked, 'dataDir: false')
    await failure(network.agent('agent', {}, { storage }), 'INVALID_CONFIG', blocked, 'dataDir: false')
    // The hub's first enrolment makes a file of its own.
    await network.agent('earlier', { dataDir: false })
    const before = everything()
    const [first, second] = [await network.agent('agent', { dataDir: false }, { storage }), await network.agent('agent', { dataDir: false })]
    expect(first.id).not.to.equal(second.id)
    expect(everything()).to.deep.equal(before)
  })

  it('refuses a folder on a file system that takes none', async function () {
    if (process.platform !== 'linux') { this.skip() }
    await failure(network.agent('agent', { dataDir: '/proc/reach/state' }), 'INVALID_CONFIG', '/proc/reach/state', 'dataDir: false')
  })

  for (const owner of ['agent', 'hub']) {
    // eslint-disable-next-line no-loop-func -- the hooks set these before each test runs
    it(`names a damaged or newer database of the ${owner}'s, and changes nothing in it`, async () => {
      const start = async (dataDir: string): Promise<{ stop(): Promise<void> }> => owner === 'hub' ? network.startHub({ dataDir }) : network.agent('agent', { dataDir })
      await (await start(dataDir)).stop()
      const sound = readFileSync(join(dataDir, 'state.db'))
      const edit = (sql: string) => (file: string) => { new Sqlite(file).exec(`${sql}; PRAGMA wal_checkpoint(TRUNCATE)`) }
      const harms: Array<[says: string, harm: (file: string) => void]> = [
        ['not a database', file => { writeFileSync(file, 'not SQLite\n'.repeat(100)) }],
        ['malformed', file => { writeFileSync(file, Buffer.from(sound).fill(0xff, 4096)) }],
        ['malformed', file => { writeFileSync(file, sound.subarray(0, 6000)) }],
        ['backup', edit('UPDATE settings SET value = x\'00\' WHERE name IN (\'credential\', \'certificate\')')],
        ['newer release', edit('PRAGMA user_version = 999')]
      ]
      for (const [index, [says, harm]] of harms.entries()) {
        const file = join(network.home, `copy-${index}`, 'state.db')
        mkdirSync(dirname(file))
        writeFileSync(file, sound)
        harm(file)
        const harmed = readFileSync(file)
        // Twice, since a failed start must let go of the lock.
        for (let attempt = 0; attempt < 2; attempt++) { await failure(start(dirname(file)), 'INVALID_CONFIG', dirname(file), says) }
        expect(readFileSync(file).equals(harmed), says).to.equal(true)
      }
    })
  }

  it('lets only its owner read what it keeps', async () => {
    await network.agent('default')
    await network.agent('explicit', { dataDir })
    expect(everything().filter(path => path.endsWith('state.db'))).to.have.length(3)
    expect(everything().filter(path => (statSync(path).mode & 0o077) !== 0)).to.deep.equal([])
  })
})
