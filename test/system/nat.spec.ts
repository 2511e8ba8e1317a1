import { expect } from 'aegir/chai'
import { REACH } from '../fixtures/shell.ts'
import { STEERED, SteeredAgent } from '../fixtures/steered-agent.ts'
import { Lab } from './lab.ts'
import type { Kind } from './lab.ts'
import type { Finding } from '../../node/index.ts'

const KINDS: Kind[] = ['public', 'cone', 'port-changing', 'symmetric']

const pairs = KINDS.flatMap(from => KINDS.map(to => ({
  from: `a-${from}`,
  to: `b-${to}`,
  isDirect: ![from, to].includes('symmetric') || [from, to].includes('public')
})))
pairs.push({ from: 'a-symmetric', to: 'same-nat', isDirect: true })

describe('the NAT lab', () => {
  const agents: Record<string, SteeredAgent> = {}
  let lab: Lab
  let invite: string

  before(async () => {
    lab = new Lab()
    for (const kind of KINDS) {
      for (const side of ['a', 'b']) { lab.addHost(`${side}-${kind}`, kind) }
    }
    lab.addNeighbour('same-nat', 'a-symmetric')
    await lab.node('hub', [REACH, 'hub']).printed(/Ready/)
    invite = (await lab.node('hub', [REACH, 'invite']).succeeded()).trim()
    for (const host of new Set(pairs.flatMap(({ from, to }) => [from, to]))) {
      agents[host] = await SteeredAgent.ready(lab.node(host, [STEERED, host], { REACH_INVITE: invite }))
    }
  })

  after(() => { lab?.remove() })

  pairs.filter(({ isDirect }) => isDirect).forEach(({ from, to }) => {
    it(`takes ${from} to ${to} directly within 2 s, and both ways with the relay firewalled`, async () => {
      expect(await agents[from].ask('meet', to)).to.equal('direct')
      // The other end must look the capability up while it still has a hub.
      expect(await agents[to].ask('hurried', from)).to.equal('intact')
      await lab.withHubFirewalled(async () => {
        expect([await agents[from].ask('large', to), await agents[to].ask('large', from)]).to.deep.equal(['intact', 'intact'])
      })
    })
  })

  pairs.filter(({ isDirect }) => !isDirect).forEach(({ from, to }) => {
    it(`takes ${from} to ${to} through the relay`, async () => {
      expect([await agents[from].ask('meet', to), await agents[from].ask('large', to)]).to.deep.equal(['relay', 'intact'])
    })
  })

  it('answers `reach call` from behind a NAT', async () => {
    expect(await lab.node('a-cone', [REACH, 'call', 'echo.b-symmetric', '42'], { REACH_INVITE: invite }).succeeded()).to.equal('42\n')
  })

  it('tells the kinds of NAT apart in `reach doctor`, once there is a second relay', async () => {
    const relayInvite = (await lab.node('hub', [REACH, 'invite', '--relay']).succeeded()).trim()
    await lab.node('b-public', [REACH, 'relay'], { REACH_INVITE: relayInvite }).printed(/Ready/)
    const seen = []
    for (const kind of KINDS) {
      const findings = JSON.parse(await lab.node(`a-${kind}`, [REACH, 'doctor', '--json'], { REACH_INVITE: invite }).succeeded()) as Finding[]
      seen.push(findings.find(({ check }) => check === 'nat')?.detail.replace(/ ?[\d.]{7,}/, ''))
    }
    expect(seen).to.deep.equal([
      'none between it and the hub, which sees it at',
      'a cone at, which can be punched',
      'a cone at that changes ports, which can be punched',
      'symmetric, at: calls with agents behind other NATs stay on a relay'
    ])
  })

  it('really cuts the relay off when it firewalls the hub', async () => {
    expect(await lab.withHubFirewalled(async () => agents['a-symmetric'].ask('hurried', 'b-symmetric'))).to.include('500 ms')
  })
})
