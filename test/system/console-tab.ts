import { chromium } from 'playwright-core'
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core'

export async function launch (): Promise<Browser> {
  return chromium.launch({ executablePath: '/usr/bin/chromium' })
}

/** The console in a browser profile of its own. */
export class ConsoleTab {
  /** Uncaught errors, dialogs, breaches of the content security policy, and requests to anywhere but the hub. */
  readonly faults: string[] = []
  /** The URL and the referrer of each request. */
  readonly requests: string[] = []

  private constructor (readonly page: Page, origin: string) {
    page.setDefaultTimeout(45_000)
    page.on('pageerror', ({ message }) => this.faults.push(message))
    page.on('dialog', dialog => this.faults.push(dialog.message()))
    // A refusal by the hub is logged too, and is no fault of the page.
    page.on('console', message => { if (!message.text().startsWith('Failed to load resource')) { this.faults.push(message.text()) } })
    page.on('request', request => {
      this.requests.push(`${request.url()} ${request.headers().referer ?? ''}`)
      if (new URL(request.url()).origin !== origin) { this.faults.push(request.url()) }
    })
  }

  static async open (browser: Browser, link: string, options: BrowserContextOptions = {}): Promise<ConsoleTab> {
    const tab = new ConsoleTab(await browser.newPage({ reducedMotion: 'reduce', ...options }), new URL(link).origin)
    await tab.page.goto(link)
    return tab
  }

  async go (place: string): Promise<void> {
    await this.page.getByRole('navigation').waitFor()
    await this.page.evaluate(fragment => { location.hash = fragment }, `#/${place}`)
  }

  async sees (text: string | RegExp): Promise<void> {
    await this.page.getByRole('main').getByText(text).first().waitFor()
  }

  async press (name: string, within: Locator | Page = this.page): Promise<void> {
    await within.getByRole('button', { name, exact: true }).click()
  }

  /** The rows of a table's body that hold all of the texts, once there is one. */
  async rows (table: string, ...texts: Array<string | RegExp>): Promise<Locator> {
    const rows = texts.reduce((found, hasText) => found.filter({ hasText }), this.page.getByRole('table', { name: table }).locator('tbody tr'))
    await rows.first().waitFor()
    return rows
  }
}
