import { expect } from 'aegir/chai'
import { systemPlatform } from '../../../node/platform/system.ts'
import { loadPlan } from '../../../node/workflows/load.ts'
import { failure } from '../../fixtures/outcomes.ts'

const { storage } = systemPlatform()
const GOOD = 'steps:\n  order:\n    capability: order.get\n  refund:\n    capability: refund.pay\n'

describe('a workflow that is refused', () => {
  const cases = {
    'a cycle': ['    needs: refund\n', 'workflow:6:', 'cycle', 'refund needs refund'],
    'an unknown step': ['    needs:\n      - order\n      - oder\n', 'workflow:8:', 'Did you mean "order"?'],
    'an expression that does not parse': ['    input:\n      amount: 1 +\n', 'workflow:7: steps.refund.input.amount'],
    'a step that is used and not needed': ['    if: order.paid\n', 'workflow:6:', 'Add "order" to this step\'s needs'],
    'text with no quotes': ['    input: { reason: damaged }\n', 'workflow:6:', 'Text needs quotes'],
    'a condition that is no condition': ['    if: 1 + 1\n', 'workflow:6:', 'true or false'],
    'an item outside a map': ['    input: item\n', 'workflow:6:', 'Only a step with a map'],
    'a timeout with no unit': ['    timeout: 30\n', 'workflow:6:', 'with its unit'],
    'a misspelt field': ['    need: order\n', 'workflow:6:', 'Did you mean "needs"?'],
    'a bad choice of provider': ['    version: newest\n', 'workflow:6:', 'semver'],
    'both a capability and an intent': ['    intent: pay\n', 'workflow:4:', 'not both'],
    'a name that an expression could not use': ['  send-mail:\n    capability: mail\n', 'workflow:6:', 'cannot name a step'],
    'a name that CEL reserves': ['  "true":\n    capability: mail\n', 'workflow:6:', 'cannot name a step'],
    'a bad output': ['output: refnud\n', 'workflow:6:', 'Did you mean "refund"?']
  }
  for (const [what, [text, ...says]] of Object.entries(cases)) {
    it(`has the line of ${what}`, async () => { await failure(loadPlan(GOOD + text, storage), 'INVALID_CONFIG', ...says) })
  }

  it('names the field of an object, and a file that is not there', async () => {
    await failure(loadPlan({ steps: { a: { capability: 'x', needs: 'b' }, b: { capability: 'x', needs: 'a' } } }, storage), 'INVALID_CONFIG', 'steps.a.needs', 'a needs b needs a')
    await failure(loadPlan('absent.yaml', storage), 'INVALID_CONFIG', 'no such file')
    expect((await loadPlan(GOOD, storage)).steps).to.have.length(2)
  })
})
