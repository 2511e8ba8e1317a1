import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { askHub } from '../fixtures/admin-client.ts'
import { TestShell } from '../fixtures/shell.ts'

// docs/keys.md runs these commands as they are meant to go.
describe('reach root and reach retire', () => {
  const shell = new TestShell()

  before(async () => shell.startHub({ http: { port: 0 } }))
  after(async () => shell.stop())

  it('write the root key for its owner alone, over no file, and repeat it in no error', async () => {
    const [file, key] = [join(shell.home, 'root.key'), shell.hub.rootKey.export()]
    await shell.output(['root', 'export', file])
    expect([readFileSync(file, 'utf8').trim(), statSync(file).mode & 0o077]).to.deep.equal([key, 0])
    const [again, inline, vague] = await Promise.all([['root', 'export', file], ['root', 'remove', key], ['retire', shell.hub.id, '--stolen-since', '3']].map(async args => shell.run(args)))
    expect(again.stderr).to.include('exists already')
    expect(inline.stderr).to.include('cannot read the root key').and.not.include(key.slice(-20))
    expect(vague.stderr).to.include('such as 36h')
    expect(shell.hub.rootKey.isHeld).to.equal(true)
  })

  it('are closed to a token that is not an admin\'s', async () => {
    const { token } = shell.hub.tokens.create({ name: 'deploy', scopes: ['read', 'invite'] })
    for (const path of ['root-key/export', 'root-key/remove', 'root-key/import', `hubs/${shell.hub.id}/retire`]) {
      expect((await askHub(shell.hub, token, `POST /${path}`)).status).to.equal(403)
    }
  })
})
