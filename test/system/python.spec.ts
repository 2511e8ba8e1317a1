import { existsSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { WebSocket, WebSocketServer } from 'ws'
import { testGateway } from '../fixtures/gateway.ts'
import { HeldHandler } from '../fixtures/held-handler.ts'
import { serveOnLoopback } from '../fixtures/loopback.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { collect, failure, range, until } from '../fixtures/outcomes.ts'
import { ROOT, TestProcess } from '../fixtures/process.ts'
import { CLIENT, DEBIAN_PYTHON, installClient } from './python-install.ts'
import type { Agent } from '../../node/index.ts'
import type { TestGateway } from '../fixtures/gateway.ts'

const PROGRAMS = join(ROOT, 'test', 'system', 'python')

function tool (name: string): string {
  const folder = process.env.PYTHON_TOOLS
  if (folder === undefined) { throw new Error('set PYTHON_TOOLS to the bin folder of a Python with websockets, pydantic, mypy and ruff, as .ci/run does') }
  return join(folder, name)
}

describe('the Python client', () => {
  const network = new TestNetwork()
  let agent: Agent, gateway: TestGateway, env: Record<string, string>

  function start (python: string, program: string, more: Record<string, string> = {}): TestProcess {
    const running = new TestProcess(python, [join(PROGRAMS, program)], { env: { ...env, ...more } })
    network.onStop(async () => running.kill())
    return running
  }

  before(async () => {
    await network.startHub()
    ;[agent, gateway, env] = await Promise.all([network.agent('typescript'), testGateway(network), installClient(network.home)])
    Object.assign(env, { REACH_HOME: network.home, INVITE: await network.hub.invite() })
    await agent.provide('ts.echo', { description: 'Echo the input back' }, input => input)
    await agent.provide('ts.context', (_, { caller, traceId, tracestate, session, timeLeft }) => ({ caller: caller.name, traceId, tracestate, session: session?.id, timeLeft }))
    await agent.provide('ts.count', async function * (to, { progress }) {
      progress('counting')
      let number = 0
      try {
        for (; number < Number(to); number++) { yield number }
      } finally {
        if (number < Number(to)) { await agent.publish('count.stopped') }
      }
    })
  })
  after(async () => network.stop())

  it('installs with its types, and passes ruff and mypy', async () => {
    expect(existsSync(join(env.PYTHONPATH, 'agent_reach', 'py.typed'))).to.equal(true)
    const options = { cwd: CLIENT, env: { RUFF_NO_CACHE: 'true' } }
    await new TestProcess(tool('ruff'), ['check', '.'], options).succeeded()
    await new TestProcess(tool('ruff'), ['format', '--check', '.'], options).succeeded()
    await new TestProcess(tool('mypy'), ['--cache-dir', join(network.home, 'mypy'), 'agent_reach', PROGRAMS], options).succeeded()
  })

  it('says that a session\'s reads can be repeated when the connection breaks under them, and not its writes', async () => {
    const server = createServer()
    new WebSocketServer({ server }).on('connection', near => {
      const far = new WebSocket(`${gateway.url}/v1/ws`, { headers: { authorization: `Bearer ${gateway.token}` } })
      far.on('message', data => { near.send(String(data)) })
      near.on('message', () => { near.terminate() }).on('close', () => { far.close() })
    })
    const printed = await start(tool('python'), 'cut_off.py', { REACH_GATEWAY_URL: await serveOnLoopback(network, server), REACH_GATEWAY_TOKEN: gateway.token }).succeeded()
    expect(printed).to.equal(`${'UNREACHABLE True\n'.repeat(3)}OUTCOME_UNKNOWN False\n`)
  })

  Object.entries<() => string>({ 'Debian\'s': () => DEBIAN_PYTHON, current: () => tool('python') }).forEach(([libraries, python]) => {
    describe(`with ${libraries} libraries`, () => {
      let provider: TestProcess

      before(async () => {
        provider = start(python(), 'provider.py')
        await provider.printed(/Ready/)
      })
      after(async () => provider.kill())

      it('calls a TypeScript agent, with and without async', async () => {
        const { code, stderr } = await start(python(), 'caller.py').ended
        expect(code, stderr).to.equal(0)
        expect(stderr).to.match(/^\.{10}\n/)
      })

      it('is described by its docstring, type hints and options', async () => {
        const [found] = await agent.find('py.weather')
        expect(found).to.deep.include({ description: 'Current weather for a city', idempotent: true, timeout: 30_000, version: '1.2.0', output: { type: 'string' } })
        expect(found.input).to.deep.nested.include({ required: ['city'], 'properties.city': { type: 'string', description: 'In any language' }, 'properties.unit': { enum: ['C', 'F'] } })
        await failure(agent.call('py.weather', { city: 1 }), 'INVALID_INPUT', 'input.city')
      })

      it('gets its input as the types that it names', async () => {
        expect(await agent.call('py.weather', { city: '北京', unit: 'F', days: null })).to.equal('北京 FAHRENHEIT None')
        expect(await agent.call('py.tree', { name: 'a', children: [{ name: 'b' }] })).to.have.nested.property('children[0].children[0].name', 'b')
        expect(await agent.call('py.order', { lines: [{ count: 1 }, { count: 2 }], note: null })).to.deep.equal({ lines: [{ count: 3 }], note: null })
        await failure(agent.call('py.order', { lines: [{ count: 0 }] }), 'INVALID_INPUT', 'count')
        expect(await agent.call('py.rich', { data: Uint8Array.of(1, 2), at: new Date(0), pair: [1, 2] })).to.deep.equal([[1, 2], 1970, '(1, 2.0)'])
      })

      it('streams from one thread, stops when its caller leaves, and its cut stream is an error', async () => {
        expect(await agent.call('py.rows', 300)).to.deep.equal(range(300))
        const endless = agent.stream('py.rows', 1e9)
        await endless.next()
        await endless.return?.()
        await provider.printed(/rows stopped at 299\n(.*\n)*rows stopped at \d+/)
        const seen: unknown[] = []
        await failure(collect(agent.stream('py.cut', null, { onProgress: value => seen.push(value) }), seen), 'HANDLER_FAILED', 'ValueError: it broke')
        expect(seen).to.deep.equal(['starting', 'first'])
      })

      it('keeps the code of its own errors alone', async () => {
        await failure(agent.call('py.fail', 'coded'), 'DENIED', 'not for you')
        await failure(agent.call('py.fail', 'nested'), 'HANDLER_FAILED', 'NO_PROVIDER')
        await failure(agent.call('py.fail', 'unsendable'), 'INVALID_OUTPUT', 'cannot be sent')
        for (const how of ['exit', 'empty']) { await failure(agent.call('py.fail', how), 'HANDLER_FAILED') }
        expect(await agent.call('py.pass')).to.equal('passed')
      })

      it('carries the deadline, trace and session into its own calls', async () => {
        for (const name of ['py.nested', 'py.nested.async']) {
          const session = agent.session()
          const { inner, trace, left } = await agent.call(name, null, { session, timeout: 60_000 }) as { inner: object, trace: string, left: number }
          expect(inner).to.include({ traceId: trace, session: session.id }).and.have.property('timeLeft').within(1, 60_000)
          expect(left).to.be.within(0.001, 60)
          expect(await session.get('by')).to.equal('typescript')
        }
      })

      it('hears of a cancellation', async () => {
        for (const [name, says] of [['py.wait', /the thread was told/], ['py.wait.async', /the coroutine was cancelled/]] as const) {
          const caller = new AbortController()
          await failure(agent.call(name, null, { signal: caller.signal, onProgress: () => { caller.abort() } }), 'CANCELLED')
          await provider.printed(says)
        }
      })

      it('withdraws on SIGTERM, and finishes the call that it has', async () => {
        const gate = new HeldHandler()
        const provided = await agent.provide('ts.gate', gate.handler)
        const result = agent.call('py.last')
        await gate.started()
        provider.child.kill('SIGTERM')
        await until(async () => (await agent.find('py.last')).length === 0)
        gate.release()
        expect([await result, (await provider.ended).code]).to.deep.equal([null, 0])
        await provided.withdraw()
      })

      it('finds a restarted gateway, provides again, and takes up its task and its subscription', async () => {
        const held = new HeldHandler()
        await agent.provide('ts.held', held.handler)
        const survivor = start(python(), 'survivor.py')
        await held.started()
        await gateway.stop({ grace: 0 })
        held.release()
        gateway = await testGateway(network)
        await until(async () => (await agent.find('py.alive')).length === 1)
        expect(await agent.call('py.alive')).to.equal(true)
        await agent.provide('ts.later', () => 'done later')
        await survivor.printed(/reconnected/)
        await agent.broadcast('news', 'good news')
        expect(await survivor.succeeded()).to.equal('OUTCOME_UNKNOWN\ndone later\nreconnected\ngood news\n')
        await Promise.all(['ts.held', 'ts.later'].map(async name => agent.withdraw(name)))
      })
    })
  })
})
