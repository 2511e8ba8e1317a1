import { expect } from 'aegir/chai'
import { Policy } from '../../../node/policy/policy.ts'
import { ruled } from './rules.ts'
import type { Who } from '../../../node/policy/subject.ts'
import type { Grant, PolicyQuota, PolicyRule } from '../../../protocols/policy.ts'

const member = (name: string, more: Partial<Who> = {}): Who => ({ id: 'id', name, named: true, tenant: 'default', roles: [], ...more })
const [support, selfNamed] = [member('support'), member('support', { named: false })]

/** Such as `allow default#1`. */
function verdict (rules: PolicyRule[], who: Who, target: string, input?: unknown, grant: Grant = 'capabilities'): string {
  const { allows, name } = new Policy(1, ruled(rules).policies).decide(who, grant, target, 'default').on(input)
  return `${allows ? 'allow' : 'deny'} ${name}`
}

describe('what a policy means', () => {
  it('denies what no rule allows, in a tenant that has rules, and only there', () => {
    const rules: PolicyRule[] = [{ action: 'allow', caller: 'support', capabilities: ['order.*', 'logistics.query'] }]
    expect(['order.get', 'order.a.b', 'logistics.query', 'orders', 'Order.get'].map(name => verdict(rules, support, name).slice(0, 4))).to.deep.equal(['allo', 'allo', 'allo', 'deny', 'deny'])
    expect(verdict(rules, member('sales'), 'order.get')).to.equal('deny default#default')
    expect(verdict(rules, support, 'order.get', null, 'provide')).to.equal('deny default#default')
    expect(new Policy(1, ruled([]).policies).decide(member('x', { tenant: 'other' }), 'capabilities', 'any').fixed).to.deep.equal({ allows: true })
  })

  it('lets a deny win wherever it stands', () => {
    const rules: PolicyRule[] = [{ name: 'staff', action: 'allow', capabilities: '*' }, { name: 'interns', action: 'deny', role: ['intern', 'guest'], capabilities: 'payment.*' }]
    for (const order of [rules, [...rules].reverse()]) {
      expect([verdict(order, member('a', { roles: ['guest'] }), 'payment.refund'), verdict(order, support, 'payment.refund')]).to.deep.equal(['deny interns', 'allow staff'])
    }
  })

  it('allows by name only a name that an invite fixed, and denies by either', () => {
    for (const by of [{ caller: 'support' }, { caller: 'sup*' }, { condition: 'caller.name == "support"' }]) {
      const allow: PolicyRule[] = [{ action: 'allow', capabilities: '*', ...by }]
      expect([verdict(allow, support, 'x'), verdict(allow, selfNamed, 'x')]).to.deep.equal(['allow default#1', 'deny default#default'])
      expect(verdict([{ action: 'allow', caller: '*', capabilities: '*' }, { action: 'deny', ...by }], selfNamed, 'x')).to.equal('deny default#2')
    }
  })

  it('allows another tenant only by its name, and denies any', () => {
    const partner = member('support', { tenant: 'partner' })
    expect(verdict([{ action: 'allow', caller: 'support', capabilities: '*' }], partner, 'x')).to.equal('deny default#default')
    const open: PolicyRule = { action: 'allow', callerTenant: 'partner', capabilities: '*' }
    expect([verdict([open], partner, 'x'), verdict([open], support, 'x')]).to.deep.equal(['allow default#1', 'deny default#default'])
    expect(verdict([open, { action: 'deny', capabilities: 'x' }], partner, 'x')).to.equal('deny default#2')
  })

  it('grants nothing by a condition that fails', () => {
    const inputs = [{ amount: 5 }, { amount: 500 }, { amount: '500' }, {}, null]
    const allowed = (rules: PolicyRule[]): boolean[] => inputs.map(input => verdict(rules, support, 'pay', input).startsWith('allow'))
    expect(allowed([{ action: 'allow', capabilities: 'pay', condition: 'input.amount < 100' }])).to.deep.equal([true, false, false, false, false])
    expect(allowed([{ action: 'allow', capabilities: 'pay' }, { action: 'deny', capabilities: 'pay', condition: 'input.amount >= 100' }])).to.deep.equal([true, false, false, false, false])
  })

  it('allows a subscription only if every topic that it matches is allowed', () => {
    const rules: PolicyRule[] = [{ action: 'allow', subscribe: ['orders.>', 'news.*'] }, { action: 'deny', subscribe: 'orders.*.secret' }]
    const allowed = ['orders.new', 'orders.*', 'orders.eu.paid', 'orders.*.paid', 'news.*', 'orders', 'orders.>', 'orders.eu.*', 'orders.eu.secret', 'news.>', 'news.a.b', '*.new', '>']
      .filter(pattern => verdict(rules, support, pattern, null, 'subscribe').startsWith('allow'))
    expect(allowed).to.deep.equal(['orders.new', 'orders.*', 'orders.eu.paid', 'orders.*.paid', 'news.*'])
    expect(verdict([{ action: 'allow', publish: '*' }], support, 'a.b.c', null, 'publish')).to.equal('allow default#1')
  })

  it('takes the first quota that fits, unless a chosen name would buy a higher rate', () => {
    const quotas: PolicyQuota[] = [{ name: 'vip', caller: 'vip', rate: 100 }, { name: 'slow', caller: 'slow', rate: 1, per: '1m' }, { name: 'all', rate: 10 }]
    const policy = new Policy(1, ruled(undefined, quotas).policies)
    const callers = [member('vip'), member('vip', { named: false }), member('slow', { named: false }), support]
    expect(callers.map(who => policy.quota(who, 'x', 'default')?.name)).to.deep.equal(['vip', 'all', 'slow', 'all'])
  })
})
