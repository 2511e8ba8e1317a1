import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { startRelay } from '../../bootstrap/relay/start-relay.ts'
import { startGateway } from '../../node/gateways/start-gateway.ts'
import { LOOPBACK, TestNetwork } from '../fixtures/network.ts'
import { failure } from '../fixtures/outcomes.ts'
import { ROOT } from '../fixtures/process.ts'

const RULES = join(ROOT, 'deploy', 'prometheus-rules.yaml')

function promtool (args: string[], input?: string): string {
  return execFileSync('promtool', args, { input, encoding: 'utf8', stdio: 'pipe' })
}

describe('promtool', () => {
  const network = new TestNetwork()
  let pages: string[]

  before(async () => {
    const hub = await network.startHub({ http: { port: 0 } })
    const http = { port: 0, token: 'secret' }
    const relay = await startRelay({ invite: await hub.invite({ relay: true }), listen: LOOPBACK, http }, network.platform)
    network.onStop(async () => relay.stop())
    const gateway = await startGateway({ invite: await hub.invite(), listen: LOOPBACK, ...http }, network.platform)
    network.onStop(async () => gateway.stop())
    const agent = await network.agent('weather', { http })
    await agent.provide('天气.query', () => 1)
    await Promise.all([agent.ask('天气.query'), gateway.agent.call('天气.query'), failure(agent.call('missing'), 'NO_PROVIDER'), agent.submit('天气.query').then(async task => task.result())])
    pages = await Promise.all([hub, relay, gateway, agent].map(async ({ url }) => (
      (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${url === hub.url ? hub.token : http.token}` } })).text()
    )))
  })
  after(async () => network.stop())

  it('passes the metrics of a hub, a relay, a gateway and an agent', () => {
    for (const page of pages) {
      expect(page).to.include('reach_connections{path="direct"}')
      promtool(['check', 'metrics'], page)
    }
  })

  it('passes the alert rules, which like the docs name only metrics that exist', () => {
    expect(promtool(['check', 'rules', RULES])).to.include('SUCCESS')
    const served = pages.flatMap(page => [...page.matchAll(/^# TYPE (reach_\w+)/gm)].map(([, name]) => name))
    expect(served).to.include.members([...new Set(readFileSync(RULES, 'utf8').match(/reach_\w+/g))])
    expect([...new Set(served)]).to.have.members([...new Set(readFileSync(join(ROOT, 'docs', 'observability.md'), 'utf8').match(/reach_\w+/g))])
  })

  it('fires on failing calls and on a first dead letter, and not on cancelled calls', () => {
    const series = (name: string, values: string): object => ({ series: name, values })
    const calls = (capability: string, outcome: string, step: number): object => series(`reach_calls_total{capability="${capability}",outcome="${outcome}"}`, `0+${step}x20`)
    const firing = (alert: string, labels: string): object => ({ labels: `{__name__="ALERTS",alertname="${alert}",alertstate="firing",severity="critical",${labels}}`, value: 1 })
    const path = join(network.home, 'rules-test.json')
    writeFileSync(path, JSON.stringify({
      rule_files: [RULES],
      tests: [{
        interval: '1m',
        input_series: [calls('a', 'ok', 90), calls('a', 'TIMEOUT', 10), calls('b', 'ok', 50), calls('b', 'CANCELLED', 50), series('reach_task_states_total{state="dead"}', '0x10 1x10')],
        promql_expr_test: [{ expr: 'ALERTS', eval_time: '15m', exp_samples: [firing('ReachCallsFailing', 'capability="a"'), firing('ReachDeadLetter', 'state="dead"')] }]
      }]
    }))
    expect(promtool(['test', 'rules', path])).to.include('SUCCESS')
  })
})
