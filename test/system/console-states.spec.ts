import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect } from 'aegir/chai'
import { TestNetwork } from '../fixtures/network.ts'
import { range } from '../fixtures/outcomes.ts'
import { ConsoleTab, launch } from './console-tab.ts'
import type { AgentReport, Hub, Traffic } from '../../bootstrap/index.ts'
import type { AddressInfo } from 'node:net'
import type { Browser } from 'playwright-core'

describe('the console\'s login, and its empty, crowded and failing states', () => {
  let network: TestNetwork
  let hub: Hub
  let browser: Browser
  let tab: ConsoleTab
  let link: string

  before(async () => {
    network = new TestNetwork()
    hub = await network.startHub({ http: { port: 0 } })
    browser = await launch()
    tab = await ConsoleTab.open(browser, link = hub.loginLink())
  })
  afterEach(() => { expect(tab.faults.splice(0)).to.deep.equal([]) })
  after(async () => {
    await browser.close()
    await network.stop()
  })

  it('keeps the link\'s code out of the address, the tab\'s history, and every request\'s URL and referrer', async () => {
    await tab.sees('Overview')
    const history = await (await tab.page.context().newCDPSession(tab.page)).send('Page.getNavigationHistory')
    expect([tab.page.url(), ...history.entries.map(({ url }) => url), ...tab.requests].join()).to.include('api/v1/session').and.not.include(link.split('=')[1])
  })

  it('refuses the link a second time, takes a pasted token without keeping it, and logs out', async () => {
    const second = await ConsoleTab.open(browser, link)
    await second.sees('A link works once')
    await second.page.getByLabel('paste').fill(` ${hub.token}\n`)
    await second.press('Log in')
    await second.sees('Overview')
    expect(JSON.stringify(await second.page.context().storageState())).to.include('reach.session').and.not.include(hub.token)

    await second.press('Log out')
    await second.page.getByRole('heading', { name: 'Log in' }).waitFor()
    await second.page.close()
  })

  it('lets another site in the same browser neither frame it nor use its login', async () => {
    const site = createServer((_, response) => response.setHeader('content-type', 'text/html').end(`<iframe src="${hub.url}"></iframe>`))
    await once(site.listen(0, '127.0.0.1'), 'listening')
    network.onStop(() => { site.close().closeAllConnections() })
    const before = hub.invites().length
    await tab.page.goto(`http://127.0.0.1:${(site.address() as AddressInfo).port}`)
    await tab.page.evaluate(async url => { await fetch(`${url}/api/v1/invites`, { method: 'POST', mode: 'no-cors', credentials: 'include', body: '{}' }) }, hub.url)

    expect(hub.invites()).to.have.lengthOf(before)
    expect(tab.page.frames()[1].url()).to.not.include(hub.url)
    await tab.page.goto(hub.url)
    await tab.sees('Overview')
    tab.faults.length = 0
  })

  it('says on each empty page why it is empty, and fits a phone', async () => {
    await tab.page.setViewportSize({ width: 360, height: 740 })
    const pages = { overview: 'No agent has joined', capabilities: 'Nothing is provided', agents: 'No agent has joined', ask: 'No agent is online', traces: 'No traces', tasks: 'No tasks', alerts: 'All clear', policy: 'No policy', 'audit?caller=nobody': 'No entry', 'traces/12345678': 'no agent has a span', 'agents/%zz': 'No such agent', nowhere: 'No such page' }
    for (const [place, text] of Object.entries(pages)) {
      await tab.go(place)
      await tab.sees(text)
      expect(await tab.page.evaluate(() => document.documentElement.scrollWidth), place).to.equal(360)
    }
    await tab.page.setViewportSize({ width: 1280, height: 800 })
  })

  it('counts the calls that a stopped provider failed, draws it as gone, and leads to their traces', async () => {
    const [patient, doomed] = await Promise.all(['patient', 'doomed'].map(async name => network.agent(name)))
    await doomed.provide('fail', () => { throw new Error('no luck') })
    await expect(patient.call('fail')).to.eventually.be.rejectedWith('no luck')
    await doomed.stop()

    await tab.go('overview')
    await tab.page.getByRole('group', { name: 'Errors' }).getByText('1 failed').waitFor()
    await tab.page.locator('.party', { hasText: /doomed.*not online/ }).waitFor()
    await tab.page.getByRole('link', { name: 'patient calls doomed' }).press('Enter')
    await tab.rows('Traces', 'patient', 'HANDLER_FAILED')

    await tab.go('overview')
    await tab.page.getByRole('link', { name: '1 offline' }).click()
    await tab.rows('Agents', 'doomed')
  })

  it('draws a bounded part of 1,000 agents, and finds any of them', async () => {
    // A thousand real agents would take minutes, so one's real answers are copied.
    const [caller, provider] = await Promise.all(['caller', 'provider'].map(async name => network.agent(name)))
    await provider.provide('work', () => 1)
    await caller.call('work')
    const [real, [report]] = [await hub.traffic({ agent: 'provider' }), hub.agents().filter(({ name }) => name === 'provider')]
    const refs = range(1000).map(index => ({ id: `id-${index}`, name: `agent-${index}`, tenant: 'default' }))
    const agents: AgentReport[] = refs.map(ref => ({ ...report, ...ref, state: ref.id === 'id-777' ? 'suspect' : 'online' }))
    const traffic: Traffic = { ...real, agents: refs.map(ref => ({ ...real.agents[0], ...ref })), flows: refs.flatMap((from, index) => [1, 7].map(step => ({ ...real.flows[0], from, to: refs[(index + step) % 1000], rate: 1000 - index }))) }
    await tab.page.route('**/api/v1/agents', async route => route.fulfill({ json: agents }))
    await tab.page.route('**/api/v1/traffic*', async route => route.fulfill({ json: traffic }))

    await tab.go('overview')
    await tab.sees(/of 2,000 links/)
    expect(await tab.page.locator('.party').count()).to.be.within(10, 20)
    await tab.page.getByRole('searchbox').fill('agent-999')
    await tab.page.getByRole('link', { name: 'agent-999 calls agent-0' }).waitFor()

    await tab.go('agents')
    await tab.sees('1–50 of 1,000')
    expect(await (await tab.rows('Agents')).first().innerText()).to.match(/^agent-777[^]*suspect/)
    await tab.press('Name')
    await tab.press('Name')
    await tab.page.getByRole('button', { name: 'Previous' }).press('Enter')
    await tab.press('Next')
    await tab.sees('51–100 of 1,000')
    expect(await (await tab.rows('Agents')).first().innerText()).to.match(/^agent-949/)
    await tab.page.unrouteAll()
  })

  it('says that a long list of tasks is not all of them', async () => {
    const clerk = await network.agent('clerk')
    await Promise.all(range(201).map(async () => clerk.submit('nobody.provides')))
    await tab.go('tasks')
    await tab.sees('These are only the newest')
  })

  it('says that the hub is gone, and keeps what it had', async () => {
    await tab.go('capabilities')
    await tab.rows('Capabilities', 'work')
    await hub.stop()
    await tab.sees('The hub does not answer')
    await tab.rows('Capabilities', 'work')

    await tab.go('tasks')
    await tab.page.getByRole('alert').getByRole('button', { name: 'Try again' }).waitFor()
  })
})
