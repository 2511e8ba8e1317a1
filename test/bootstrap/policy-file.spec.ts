import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { askHub } from '../fixtures/admin-client.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { failure } from '../fixtures/outcomes.ts'
import type { Hub } from '../../bootstrap/index.ts'
import type { Answer } from '../fixtures/admin-client.ts'

const GOOD = `policies:
  - tenant: production
    rules:
      - { action: allow, caller: support, capabilities: ["order.*", "logistics.query"] }
      - { action: allow, caller: "*", provide: ["*"] }
`

describe('the policy file', () => {
  const network = new TestNetwork()
  let hub: Hub
  const file = (text: string): string => {
    writeFileSync(join(network.home, 'policy.yaml'), text)
    return join(network.home, 'policy.yaml')
  }

  before(async () => { hub = await network.startHub({ policy: file(GOOD), http: { port: 0 } }) })
  after(async () => network.stop())

  const faults: Record<string, string> = {
    '{ action: allow, capabilites: [x] }': 'Did you mean "capabilities"?',
    '{ action: permit, capabilities: [x] }': 'must be allow or deny',
    '{ action: allow, caller: sales }': 'allows nothing',
    '{ action: allow, caller: [], capabilities: [x] }': 'lists nothing',
    '{ action: allow, caller: , capabilities: [x] }': 'lists nothing',
    '{ action: allow, capabilities: ["a, b"] }': '"a, b" must be',
    '{ action: allow, publish: ["orders.>.x"] }': 'A level may be',
    '{ action: allow, capabilities: [x], condition: "input.amount <" }': 'column',
    '{ action: allow, capabilities: [x], condition: "amount < 5" }': 'amount',
    '{ action: allow, provide: [x], condition: "input.a == 1" }': 'only a call has',
    '{ action: allow, callerTenant: partner, subscribe: [x] }': 'their own tenant',
    '{ action: deny, caller: "*", capabilities: ["*"] }': 'Remove it: to deny whatever no rule allows is already the default',
    '{ action: deny }': 'already the default',
    '{ action: deny, caller: "sup*", capabilities: ["order*", "logistics.*"] }': 'hides all that "production#1" allows'
  }
  Object.entries(faults).forEach(([rule, says]) => {
    it(`refuses ${rule} with its line, and keeps the last good policy`, async () => {
      await failure(hub.applyPolicy(file(`${GOOD}      - ${rule}\n`)), 'INVALID_CONFIG', 'policy.yaml:6:', says)
      expect(hub.policy().policies[0].rules).to.have.lengthOf(2)
    })
  })

  it('refuses what would clear the policy or a tenant\'s rules by a slip', async () => {
    for (const text of ['', '# nothing yet\n', 'policies:\n']) { await failure(hub.applyPolicy(file(text)), 'INVALID_CONFIG') }
    await failure(hub.applyPolicy(file('policies:\n  - tenant: production\n    rules:\n')), 'INVALID_CONFIG', ':3:', 'has no value')
    await failure(hub.applyPolicy(file(`${GOOD}  - { tenant: production, rules: [] }\n`)), 'INVALID_CONFIG', ':6:', 'already has an entry')
  })

  it('takes a deny that leaves an allow something', () => {
    const denies = ['capabilities: "order.*"', 'role: intern', 'capabilities: "*", condition: "input.all"']
    denies.forEach(deny => {
      expect(() => hub.checkPolicy(file(`${GOOD}      - { action: deny, ${deny} }\n`))).not.to.throw()
    })
  })

  it('warns when nobody may provide, a name is fixed by no invite, or a tenant looks misspelt', async () => {
    const warnings = (text: string): string => hub.checkPolicy(file(text)).warnings.join('\n')
    await hub.invite({ tenant: 'production', name: 'sup*' })
    expect(warnings(GOOD)).to.include('no invite fixes the name "support"').and.include('reach invite support --tenant production')
    await hub.invite({ tenant: 'production', name: 'support' })
    expect(warnings(GOOD)).to.equal('')
    expect(warnings(GOOD.replace('provide', 'publish'))).to.include('nobody may provide')
    expect(warnings(GOOD.replace('production', 'prodution'))).to.include('Did you mean "production"?')
  })

  it('is read and replaced over HTTP, which names no file on the hub', async () => {
    const apply = async (policy: unknown): Promise<Answer<unknown>> => askHub(hub, hub.token, 'POST /policy', policy)
    const { body: shown } = await askHub(hub, hub.token, 'GET /policy')
    expect((await apply(file('policies: []'))).status).to.equal(400)
    expect((await apply({ policies: [] })).body).to.deep.equal({ warnings: [] })
    expect(hub.policy().policies).to.deep.equal([])
    await apply(shown)
    expect(hub.policy()).to.deep.equal(shown)
  })

  it('as the hub\'s option, does not undo a later change until it is edited', async () => {
    const restart = async (text: string): Promise<string[]> => {
      await hub.stop()
      hub = await network.startHub({ policy: file(text) })
      return hub.policy().policies.map(({ tenant }) => tenant)
    }
    await hub.applyPolicy({ policies: [{ tenant: 'later', rules: [] }] })
    expect([await restart(GOOD), await restart(GOOD.replace('production', 'edited'))]).to.deep.equal([['later'], ['edited']])
  })
})
