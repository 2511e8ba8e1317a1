import { expect } from 'aegir/chai'
import { z } from 'zod'
import { ReachError } from '../../node/index.ts'
import { askHub } from '../fixtures/admin-client.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { CONTROL, RUDE, SPELLED, beRude } from '../fixtures/rude-network.ts'
import { ConsoleTab, launch } from './console-tab.ts'
import type { Hub } from '../../bootstrap/index.ts'
import type { Agent, Task } from '../../node/index.ts'
import type { Browser } from 'playwright-core'

describe('the console, in Chromium', () => {
  let network: TestNetwork
  let hub: Hub
  let browser: Browser
  let tab: ConsoleTab
  let web: Agent
  let refund: Task
  let isBankOpen = false

  async function plan (): Promise<void> {
    await web.call('trip.plan', { city: 'Lima' })
  }

  async function explain (text: string, on = tab): Promise<void> {
    await on.go('ask')
    await on.page.getByLabel('Intent').fill(text)
    await on.page.keyboard.press('Enter')
  }

  before(async () => {
    network = new TestNetwork()
    hub = await network.startHub({ http: { port: 0 } })
    // Two that listen nowhere can meet only through the hub.
    const [planner, weather] = await Promise.all(['planner', 'weather'].map(async name => network.agent(name, { listen: [] })))
    web = await network.agent('web')
    const input = z.object({ city: z.string().describe('Where to'), days: z.array(z.enum(['today', 'tomorrow'])).optional() })
    await weather.provide('weather.query', { description: 'Current weather and forecast for a city', input }, ({ city }, { caller }) => `${city} is clear, ${caller.name}`)
    await planner.provide('trip.plan', { input }, async (trip, ctx) => ctx.call('weather.query', trip))
    await (await network.agent('bank')).provide('refund', () => {
      if (!isBankOpen) { throw new ReachError('UNAVAILABLE', 'the bank is closed') }
      return 'refunded'
    })
    // Its retries run out while the other tests do.
    refund = await web.submit('refund')
    browser = await launch()
    tab = await ConsoleTab.open(browser, hub.loginLink())
  })
  afterEach(() => { expect(tab.faults.splice(0)).to.deep.equal([]) })
  after(async () => {
    await browser.close()
    await network.stop()
  })

  it('draws who calls whom as it happens, direct or relayed, as a graph and as a matrix', async () => {
    await tab.sees('Who calls whom')
    await plan()
    await tab.page.getByRole('link', { name: 'planner calls weather, relayed' }).waitFor()
    await tab.page.getByRole('link', { name: 'web calls bank, direct' }).waitFor()

    await tab.press('Matrix')
    expect(await (await tab.rows('Calls a second', 'planner')).locator('td.relayed').getAttribute('title')).to.include('planner calls weather')
  })

  it('shows an agent\'s latencies, errors, losses and load', async () => {
    await plan()
    await tab.go('agents')
    await (await tab.rows('Agents', 'weather.query', /m?s0%0%0$/)).getByRole('link', { name: 'weather', exact: true }).click()

    await tab.page.getByRole('img', { name: /\d+ calls? ≤/ }).locator('canvas').waitFor()
    expect(await (await tab.rows('Flows', 'planner')).innerText()).to.include('relayed')
  })

  it('shows a capability\'s schema', async () => {
    await tab.go('capabilities')
    await tab.page.getByRole('link', { name: 'weather.query' }).click()
    expect(await (await tab.rows('Input', 'city')).innerText()).to.include('string').and.include('Where to')
    await tab.rows('Input', 'days', '("today" | "tomorrow")[]')
  })

  it('explains an intent, makes the call, and leads to its trace', async () => {
    await explain('weather forecast for a city')
    await tab.sees('would call weather.query')
    await tab.rows('Providers', 'weather', 'kept')

    await tab.page.getByLabel('Input').fill('{"city": 7}')
    await tab.press('Make the call')
    await tab.sees('INVALID_INPUT')
    await tab.page.getByLabel('Input').fill('{"city": "Oslo"}')
    await tab.press('Make the call')
    await tab.sees('Oslo is clear, reach:console')
    expect(await tab.page.locator(':focus').allInnerTexts()).to.deep.equal(['Make the call'])

    await tab.page.getByRole('link', { name: 'See its trace' }).click()
    expect(await (await tab.rows('Waterfall')).first().innerText()).to.include('reach:console').and.include('weather.query')
  })

  it('finds a trace, and draws each hop of it, with its time and bar in sight on a phone', async () => {
    await plan()
    await tab.go('traces?capability=trip.plan')
    await (await tab.rows('Traces')).first().getByRole('link', { name: 'trip.plan' }).click()

    const hops = await (await tab.rows('Waterfall')).locator('td:first-child').allInnerTexts()
    expect(hops).to.deep.equal(['call trip.plan', 'run trip.plan', 'call weather.query', 'run weather.query'])

    await tab.page.setViewportSize({ width: 360, height: 740 })
    const edges = await tab.page.locator('.track, td.number').evaluateAll(all => all.map(one => one.getBoundingClientRect().right))
    await tab.page.setViewportSize({ width: 1280, height: 720 })
    expect(Math.max(...edges)).to.be.within(300, 360)
  })

  it('keeps a search box in step with the filter in the URL', async () => {
    const boxes = async (): Promise<string> => tab.page.getByRole('searchbox').evaluateAll((all: HTMLInputElement[]) => all.map(({ value }) => value).join(''))
    for (const [title, filter, other] of [['Agents', 'q=bank', 'planner'], ['Traces', 'agent=bank', 'trip.plan']]) {
      await tab.go(title.toLowerCase())
      const unfiltered = await tab.rows(title, other)
      await tab.go(`${title.toLowerCase()}?${filter}`)
      await unfiltered.first().waitFor({ state: 'detached' })
      expect(await boxes()).to.equal('bank')

      await tab.page.getByRole('navigation').getByRole('link', { name: title }).click()
      await tab.rows(title, other)
      expect(await boxes()).to.equal('')
    }
  })

  it('makes an invite that works, revokes it, and audits both', async () => {
    await tab.go('invites')
    await tab.page.getByLabel('Name').fill('guest-*')
    await tab.page.getByLabel('Roles').fill('one, two')
    await tab.press('Make invite')
    const invite = (await tab.page.locator('pre').innerText()).split('REACH_INVITE=')[1]
    await network.agent('guest-1', { invite })
    expect(hub.agents().find(({ name }) => name === 'guest-1')?.roles).to.deep.equal(['one', 'two'])

    const row = await tab.rows('Invites', 'guest-*')
    await row.getByRole('button').dblclick()
    await tab.press('Really revoke?', row)
    await row.waitFor({ state: 'detached' })
    await expect(network.agent('guest-2', { invite })).to.eventually.be.rejectedWith('revoked')

    await tab.go('audit?kind=invite')
    await tab.rows('Audit log', 'token/owner', 'revoked')
  })

  it('shows the policy', async () => {
    await hub.applyPolicy({ policies: [{ tenant: 'acme', rules: [{ name: 'small', action: 'allow', role: 'clerk', capabilities: 'pay', condition: 'input.euros < 5' }], quotas: [{ rate: 10 }] }] })
    await tab.go('policy')
    expect(await (await tab.rows('Rules', 'small')).innerText()).to.match(/allow[^]*clerk[^]*pay[^]*input.euros < 5/)
    await tab.rows('Quotas', '10 in 1s')
  })

  it('keeps HTML and terminal escapes as text', async () => {
    const { traceId, task } = await beRude(network)
    const check = async (): Promise<void> => {
      await tab.sees(SPELLED)
      expect(await tab.page.locator('img').count()).to.equal(0)
      expect(await tab.page.locator('body').textContent()).to.not.match(CONTROL)
    }
    for (const [place, title] of [['capabilities', 'Capabilities'], ['capabilities/rude.echo', 'rude.echo'], [`traces/${traceId}`, 'rude.fail'], ['tasks', 'Tasks'], [`tasks/${task}`, 'rude.fail']]) {
      await tab.go(place)
      await tab.page.getByRole('heading', { name: title, level: 1 }).waitFor()
      await check()
    }
    await explain('rude.echo')
    await tab.press('Make the call')
    await check()
    expect(JSON.parse(await tab.page.locator('pre').innerText())).to.deep.equal({ [RUDE]: RUDE })
  })

  it('works by keyboard, and switches its theme for good', async () => {
    const { page } = tab
    await page.getByRole('navigation').getByRole('link', { name: 'Agents' }).press('Enter')
    await tab.rows('Agents', 'bank')
    await page.keyboard.press('/')
    await page.keyboard.type('trip')
    await page.getByRole('link', { name: 'bank' }).waitFor({ state: 'detached' })
    for (let presses = 0; presses < 20 && await page.locator(':focus').textContent() !== 'planner'; presses++) { await page.keyboard.press('Tab') }
    await page.keyboard.press('Enter')
    await page.getByRole('heading', { name: 'planner' }).waitFor()

    const background = async (): Promise<string> => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor)
    const light = await background()
    await page.getByRole('button', { name: 'light and dark' }).press('Enter')
    await page.reload()
    expect(await background()).to.not.equal(light)
  })

  it('offers a token that only reads no way to change or call anything', async () => {
    const { body: { code } } = await askHub<{ code: string }>(hub, hub.tokens.create({ name: 'viewer' }).token, 'POST /logins')
    const viewer = await ConsoleTab.open(browser, `${hub.url}/#login=${code}`)
    await explain('weather.query', viewer)
    await viewer.sees('Your token may not make calls')
    await viewer.go('invites')
    await viewer.rows('Invites')
    expect(await viewer.page.getByRole('button', { name: /Revoke|Make/ }).count()).to.equal(0)

    hub.tokens.revoke('viewer')
    await viewer.page.getByRole('heading', { name: 'Log in' }).waitFor()
    await viewer.page.close()
  })

  it('leads from an alert to a dead letter, and retries it', async () => {
    await tab.go('alerts')
    await (await tab.rows('Alerts', 'Dead letter')).getByRole('link', { name: 'Task' }).click()
    await tab.sees('the bank is closed')

    isBankOpen = true
    await tab.go('tasks?state=dead')
    await tab.press('Retry', await tab.rows('Tasks', 'refund'))
    await tab.sees('No dead letters')
    expect(await (await web.task(refund.id)).result()).to.equal('refunded')
  })
})
