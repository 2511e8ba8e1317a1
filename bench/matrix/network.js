// The processes behind the matrix. Each starts when the first interface needs it, and then serves every cell.
import { HubProcess } from '../harness/fleet.js'
import { HOST, LISTEN } from '../harness/loopback.js'

const PROVIDERS = new URL('providers.js', import.meta.url).href
const DEPLOY = new URL('../harness/deploy.js', import.meta.url).href
const MCP = new URL('../suites/mcp.js', import.meta.url).href

export class Network {
  #started = new Map()
  #invites

  constructor (scope) {
    this.scope = scope
  }

  direct () {
    return this.#tenant('direct', LISTEN)
  }

  // Its agents listen nowhere.
  relayed () {
    return this.#tenant('relayed', [])
  }

  gateway () {
    return this.#once('gateway', async worker => worker.run(MCP, 'serveGateway', (await this.direct()).invite))
  }

  exposed () {
    return this.#once('exposer', async worker => {
      const [{ invite }, port] = await Promise.all([this.direct(), this.peer('http')])
      await worker.run(PROVIDERS, 'exposeHttp', invite, `http://${HOST}:${port}/`)
      return { invite }
    })
  }

  peer (name) {
    return this.#once(name, async worker => {
      const url = new URL(`../contenders/${name}.js`, import.meta.url).href
      return worker.run(DEPLOY, 'serve', url, await (await import(url)).startBroker?.(this.scope))
    })
  }

  #tenant (tenant, listen) {
    return this.#once(`${tenant}-providers`, async worker => {
      const invite = (await (this.#invites ??= this.#startHub()))[tenant]
      await worker.run(PROVIDERS, 'provide', invite, listen)
      return { invite, listen }
    })
  }

  async #startHub () {
    const hub = await new HubProcess(this.scope, 'hub').start()
    return { direct: await hub.run('invite'), relayed: await hub.run('invite', { tenant: 'relayed' }) }
  }

  #once (name, start) {
    if (!this.#started.has(name)) { this.#started.set(name, start(this.scope.worker(name))) }
    return this.#started.get(name)
  }
}
