import { expect } from 'aegir/chai'
import { pino } from 'pino'
import { startRelay } from '../../../bootstrap/relay/start-relay.ts'
import { requestHttp } from '../../../node/http/request.ts'
import { LOOPBACK, TestNetwork } from '../../fixtures/network.ts'
import { failure, range } from '../../fixtures/outcomes.ts'
import type { Logger } from '../../../node/index.ts'

const get = async (url: string, headers = {}): ReturnType<typeof requestHttp> => requestHttp(url, { headers })
const bearer = (token: string): object => ({ authorization: `Bearer ${token}` })

describe('what a part shows to the tools around it', () => {
  const network = new TestNetwork()

  before(async () => network.startHub({ http: { port: 0 } }))
  after(async () => network.stop())

  it('a hub, a relay and an agent are healthy and ready to anyone, and give metrics for their token', async () => {
    const { hub } = network
    const relay = await startRelay({ invite: await hub.invite({ relay: true }), listen: LOOPBACK, http: { port: 0, token: 'r' } }, network.platform)
    network.onStop(async () => relay.stop())
    const agent = await network.agent('guarded', { http: { port: 0, token: 'a' } })

    for (const [{ url }, token, line] of [[hub, hub.token, 'reach_directory_relays 1'], [relay, 'r', 'reach_relay_circuits 0'], [agent, 'a', 'reach_hub_joined 1']] as const) {
      expect(await Promise.all(['healthz', 'readyz', 'metrics', 'other'].map(async path => (await get(`${url}/${path}`, bearer('wrong'))).status))).to.deep.equal([200, 200, 401, url === hub.url ? 401 : 404])
      expect((await get(`${url}/metrics`, bearer(token))).text.split('\n')).to.include(line)
    }
  })

  it('metrics count calls, routes, queues and tasks, and give no label to a name that nobody provides', async () => {
    const agent = await network.agent('counted', { http: { port: 0 } })
    await agent.provide('天气', input => { if (input === 'bad') { throw new Error('bad') } })
    await agent.call('天气')
    await Promise.all([failure(agent.call('天气', 'bad'), 'HANDLER_FAILED'), failure(agent.call('typo'), 'NO_PROVIDER')])
    await (await agent.submit('天气')).result()

    expect((await get(`${agent.url}/metrics`)).text.split('\n')).to.include.members([
      'reach_calls_total{capability="天气",outcome="ok"} 1',
      'reach_calls_total{capability="天气",outcome="HANDLER_FAILED"} 1',
      'reach_calls_total{capability="(other)",outcome="NO_PROVIDER"} 1',
      'reach_call_duration_seconds_bucket{capability="天气",le="+Inf"} 2',
      'reach_runs_total{capability="天气",outcome="ok"} 2',
      'reach_runs_queued{capability="天气"} 0',
      'reach_routes_total{result="miss"} 1',
      'reach_task_states_total{side="sent",state="succeeded"} 1',
      'reach_task_turnaround_seconds_count 1'
    ])
    expect((await get(`${agent.url}/metrics`, { host: 'rebound.example' })).status).to.equal(403)
  })

  it('a stopping agent is healthy but not ready, and then frees its port', async () => {
    const agent = await network.agent('leaving', { http: { port: 0 } })
    const [started, held] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()]
    await agent.provide('held', async () => { started.resolve(); return held.promise })
    const call = agent.call('held')
    await started.promise
    const stopped = agent.stop()

    expect([(await get(`${agent.url}/healthz`)).status, (await get(`${agent.url}/readyz`)).status]).to.deep.equal([200, 503])
    expect((await failure(network.agent('second', { http: { port: Number(new URL(agent.url).port) } }), 'INVALID_CONFIG')).message).to.match(/in use/)
    held.resolve()
    await Promise.all([call, stopped])
    await expect(get(`${agent.url}/healthz`)).to.be.rejectedWith(/ECONNREFUSED/)
  })

  it('a logger gets each failure with its trace id, and no more than it can take of a flood', async () => {
    const lines: Array<Record<string, unknown>> = []
    const logger = pino({ level: 'warn' }, { write: line => { lines.push(JSON.parse(line)) } })
    const agent = await network.agent('logged', { logger }, { clock: { ...network.platform.clock, monotonic: () => 0 } })
    const { details: { traceId } } = await failure(agent.call('missing'), 'NO_PROVIDER')
    expect(lines).to.have.length(1)
    expect(lines[0]).to.include({ agent: 'logged', traceId, capability: 'missing', code: 'NO_PROVIDER' })

    await Promise.all(range(300).map(async () => failure(agent.call('missing'), 'NO_PROVIDER')))
    expect([lines.filter(({ event }) => event === 'span').length, agent.stats().refusals['log lines']]).to.deep.equal([100, 201])
    expect((await failure(network.agent('odd', { logger: {} as Logger }), 'INVALID_CONFIG')).message).to.match(/logger: must have the methods/)
  })
})
