import { expect } from 'aegir/chai'
import { chromium } from 'playwright-core'
import { shippedScenario } from '../../sim/catalogue.ts'
import { runScenario } from '../../sim/index.ts'
import { Report } from '../../sim/report/report.ts'

describe('the simulator\'s report', () => {
  it('draws calls and faults in Chromium, fetches nothing, and keeps text as text', async () => {
    const hostile = '<img src="http://127.0.0.1:1/x">'
    const report = new Report()
    report.add(await runScenario(await shippedScenario('restart-mid-call'), { name: 'restart-mid-call' }))
    report.add(await runScenario({ async run () { throw new Error(hostile) } }, { name: hostile }))
    const browser = await chromium.launch({ executablePath: '/usr/bin/chromium' })
    try {
      const page = await browser.newPage()
      const requests: string[] = []
      page.on('request', request => requests.push(request.url()))
      await page.setContent(report.toHtml())
      const timeline = page.getByRole('img', { name: 'Timeline' }).first()

      expect(await page.textContent('h1')).to.include('1 passed, 1 failed')
      expect(await Promise.all(['.ok', '.error', '.fault', '.remedy'].map(async mark => timeline.locator(mark).isVisible()))).to.deep.equal([true, true, true, true])
      expect(await page.textContent('pre')).to.include(hostile)
      expect(requests).to.deep.equal([])
    } finally {
      await browser.close()
    }
  })
})
