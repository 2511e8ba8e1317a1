import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { askHub } from '../fixtures/admin-client.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { ROOT } from '../fixtures/process.ts'

const documented = [...readFileSync(join(ROOT, 'docs', 'admin-api.md'), 'utf8').matchAll(/^\| `([A-Z]+) (\S+)` \| (\w+) \|/gm)].map(([, method, path, scope]) => ({ method, path, scope }))

describe('docs/admin-api.md', () => {
  let network: TestNetwork

  before(async () => {
    network = new TestNetwork()
    await network.startHub({ http: { port: 0 } })
  })
  after(async () => network.stop())

  it('lists every route that the hub has, and no other', async () => {
    const { body } = await askHub<{ routes: string[] }>(network.hub, network.hub.token, 'GET ')
    expect(documented.map(({ method, path }) => `${method} ${path}`).sort()).to.deep.equal(body.routes.sort())
  })

  it('gives the scope that each route really needs', async () => {
    const { hub } = network
    const bearers = { none: 'wrong', read: hub.tokens.create({ name: 'r' }).token, invite: hub.tokens.create({ name: 'i', scopes: ['invite'] }).token }
    const admitted: Record<string, string[]> = { none: ['none', 'read', 'invite'], any: ['read', 'invite'], read: ['read'], invite: ['invite'], admin: [] }

    for (const { method, path, scope } of documented) {
      const passed = []
      for (const [name, token] of Object.entries(bearers)) {
        const { status } = await fetch(hub.url + path, { method, headers: { authorization: `Bearer ${token}` } })
        if (status !== 401 && status !== 403) { passed.push(name) }
      }
      expect(passed, `${method} ${path}`).to.deep.equal(admitted[scope])
    }
    expect(documented.filter(({ scope }) => scope === 'none').map(({ path }) => path)).to.have.members(['/', '/healthz', '/readyz'])
  })
})
