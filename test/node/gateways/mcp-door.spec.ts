import { setImmediate } from 'node:timers/promises'
import { expect } from 'aegir/chai'
import { Ajv2020 } from 'ajv/dist/2020.js'
import { z } from 'zod'
import { fromToolResult, provideOptionsOf } from '../../../node/gateways/mcp/convention.ts'
import { MAX_SESSIONS } from '../../../node/gateways/mcp/sessions.ts'
import { capabilityOf, toolNameOf } from '../../../node/gateways/mcp/tool-names.ts'
import { testGateway } from '../../fixtures/gateway.ts'
import { HeldHandler } from '../../fixtures/held-handler.ts'
import { holdPort } from '../../fixtures/loopback.ts'
import { ACCEPT, INITIALIZE, REVISIONS, mcpClient } from '../../fixtures/mcp-client.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { range, until } from '../../fixtures/outcomes.ts'
import type { Agent } from '../../../node/index.ts'
import type { TestGateway } from '../../fixtures/gateway.ts'
import type { TestMcpClient } from '../../fixtures/mcp-client.ts'
import type { CallToolResult, Progress, Tool } from '@modelcontextprotocol/client'

const said = (text: string): CallToolResult['content'] => [{ type: 'text', text }]
const IMAGE = { type: 'image', data: 'AAAA', mimeType: 'image/png' } as const

const CHART: Tool = {
  name: 'draw_chart',
  title: 'Chart',
  description: 'Draws a chart. '.repeat(200),
  inputSchema: { type: 'object', properties: { fail: { type: 'boolean' } } },
  outputSchema: { type: 'object', properties: { bars: { type: 'number' } }, required: ['bars'], additionalProperties: false },
  annotations: { readOnlyHint: true }
}
const DRAWN = { content: [...said('Two bars.'), IMAGE], structuredContent: { bars: 2 } }

describe('the name of an MCP tool', () => {
  it('is the capability\'s if clients accept that, with -- for each dot', () => {
    const names = ['read_file', 'get-sum', 'github__search', 'weather.query', 'a.-b']
    expect(names.map(toolNameOf)).to.deep.equal(['read_file', 'get-sum', 'github__search', 'weather--query', 'a---b'])
    expect(names.map(toolNameOf).map(capabilityOf)).to.deep.equal(names)
  })

  it('spells out what else clients refuse', () => {
    expect(['db:read', 'a--b', '天气.查询'].map(toolNameOf)).to.deep.equal(['db_x003a_read', 'a_x002d_-b', '_x59296c14_--_x67e58be2_'])
  })

  it('is accepted, belongs to one capability alone, and reads back unless it was too long', () => {
    const spelled = (length: number): string[] => length === 0 ? [''] : spelled(length - 1).flatMap(start => [...'a._-:𠀀', 'x003a'].map(letter => start + letter))
    const names = [...range(5).flatMap(length => spelled(length + 1)), 'x'.repeat(64), 'x'.repeat(65), 'x'.repeat(200), toolNameOf('x'.repeat(65))]
    const tools = names.map(toolNameOf)
    expect(tools.filter(tool => !/^[\w-]{1,64}$/.test(tool))).to.deep.equal([])
    expect(new Set(tools).size).to.equal(names.length)
    expect(names.filter((name, at) => capabilityOf(tools[at]) !== name)).to.deep.equal(['x'.repeat(65), 'x'.repeat(200), toolNameOf('x'.repeat(65))])
  })
})

describe('the MCP door', () => {
  const network = new TestNetwork()
  let provider: Agent, gateway: TestGateway

  before(async () => {
    await network.startHub()
    provider = await network.agent('provider')
    gateway = await testGateway(network, { callers: [{ name: 'narrow', token: 'narrow', call: ['weather.*'] }] })
    const tree: z.ZodType = z.lazy(() => z.array(tree))
    await Promise.all([
      provider.provide('weather.query', { description: 'Current weather for a city', input: z.object({ city: z.string() }), output: z.object({ sky: z.string() }) }, () => ({ sky: 'clear' })),
      provider.provide('天气.查询', input => input),
      provider.provide('shout', { input: z.string(), output: z.string() }, text => text.toUpperCase()),
      provider.provide('depth', { input: tree }, input => JSON.stringify(input).indexOf(']')),
      provider.provide('count', { output: z.object({ n: z.number() }) }, async function * () { yield * [{ n: 1 }, { n: 2 }] }),
      provider.provide('odd', { input: { type: 'object', properties: { anything: true } } }, () => ({ at: new Date(0), big: 1n, bytes: Uint8Array.of(1) })),
      provider.provide('undeclared', { output: z.object({ n: z.number() }) }, () => (function * () { yield { n: 1 } })()),
      provider.provide('trace', (_, ctx) => ctx.traceId),
      provider.provide('picture', () => [IMAGE]),
      provider.provide('break', () => { throw new Error('out of ink') }),
      provider.provide('draw_chart', provideOptionsOf(CHART), (input, ctx) => fromToolResult((input as { fail?: true }).fail ? { content: [IMAGE], isError: true } : DRAWN, ctx.metadata))
    ])
  })

  after(async () => network.stop())

  REVISIONS.forEach(revision => {
    describe(`at revision ${revision}`, () => {
      const wrapped = (result: unknown): unknown => revision === '2026-07-28' ? result : { result }
      let client: TestMcpClient, tools: Tool[]

      async function call (name: string, args?: Record<string, unknown>): Promise<CallToolResult> {
        const { _meta, ...result } = await client.callTool({ name, arguments: args })
        return result
      }

      before(async () => {
        client = await mcpClient(network, gateway, revision)
        // The client holds each later result to the output schema that it has seen.
        tools = (await client.listTools()).tools
      })

      it('offers a capability as a tool, with its schemas', async () => {
        expect(client.getNegotiatedProtocolVersion()).to.equal(revision)
        expect(tools.find(({ name }) => name === 'weather--query')).to.deep.nested.include({
          title: 'weather.query', description: 'Current weather for a city', 'inputSchema.required': ['city'], 'outputSchema.required': ['sky']
        })
        expect(await call('weather--query', { city: 'Oslo' })).to.deep.equal({ content: said('{"sky":"clear"}'), structuredContent: { sky: 'clear' } })
      })

      it('reaches a capability whose name no client would accept', async () => {
        expect(await call(String(tools.find(({ title }) => title === '天气.查询')?.name), { a: 1 })).to.deep.include({ structuredContent: { a: 1 } })
      })

      it('takes a capability\'s own name too', async () => {
        expect((await client.callTool({ name: 'weather.query', arguments: { city: 'Oslo' } })).structuredContent).to.deep.equal({ sky: 'clear' })
      })

      it('takes an input that is no object as an argument, with its references intact', async () => {
        expect(await call('shout', { input: 'hi' })).to.deep.equal({ content: said('HI'), structuredContent: wrapped('HI') })
        const fits = new Ajv2020().compile(tools.find(({ name }) => name === 'depth')?.inputSchema ?? {})
        expect([fits({ input: [[[]]] }), fits({ input: [{ input: [] }] })]).to.deep.equal([true, false])
      })

      it('gives a generator\'s items, images, and what JSON lacks', async () => {
        expect(await call('count')).to.deep.include({ structuredContent: wrapped([{ n: 1 }, { n: 2 }]) })
        expect(await call('picture')).to.deep.equal({ content: [IMAGE] })
        expect(await call('odd')).to.deep.include({ structuredContent: { at: '1970-01-01T00:00:00.000Z', big: '1', bytes: 'AQ==' } })
        expect(tools.find(({ name }) => name === 'odd')?.inputSchema.properties).to.deep.equal({ anything: {} })
      })

      it('gives an exposed tool and its results as its server does', async () => {
        expect(tools.find(({ name }) => name === CHART.name)).to.deep.equal(CHART)
        expect(await call(CHART.name)).to.deep.equal(DRAWN)
        expect(await call(CHART.name, { fail: true })).to.deep.equal({ content: [IMAGE], isError: true })
      })

      it('shows the model a failure, and refuses a tool that does not exist', async () => {
        const [invalid, broken] = [await call('weather--query', { city: 7 }), await call('break')]
        expect(invalid.isError).to.equal(true)
        expect(JSON.stringify(invalid.content)).to.match(/INVALID_INPUT.*input\.city/)
        expect(JSON.stringify(broken.content)).to.match(/HANDLER_FAILED.*out of ink/)
        await expect(call('nothing')).to.eventually.be.rejected.with.property('code', -32602)
      })

      it('reports progress that rises, and passes a cancellation on', async () => {
        const [held, cancel, heard] = [new HeldHandler(), new AbortController(), [] as Progress[]]
        const { withdraw } = await provider.provide(`slow-${revision}`, held.handler)
        const result = client.callTool({ name: `slow-${revision}` }, { signal: cancel.signal, onprogress: progress => heard.push(progress) })
        await held.started()
        for (const value of ['reading', { progress: 5, total: 10 }, 3, { page: 2 }]) { held.runs[0].ctx.progress(value) }
        await until(() => heard.length === 3)
        expect(heard).to.deep.equal([{ progress: 1, message: 'reading' }, { progress: 5, total: 10 }, { progress: 6, message: '{"page":2}' }])
        cancel.abort()
        await expect(result).to.eventually.be.rejected()
        expect((await held.aborted()).code).to.equal('CANCELLED')
        held.release()
        await withdraw()
      })

      it('says when a capability comes and when it goes', async () => {
        await client.watchTools()
        await client.listTools()
        const changed = async (change: () => Promise<unknown>): Promise<string[]> => {
          const { changes } = client
          await change()
          await until(() => client.changes > changes)
          return client.toolNames()
        }
        expect(await changed(async () => provider.provide('new', () => 1))).to.include('new')
        expect(await changed(async () => provider.withdraw('new'))).not.to.include('new')
      })

      it('shows a narrower caller its own tools alone', async () => {
        const narrow = await mcpClient(network, { ...gateway, token: 'narrow' }, revision)
        expect(await narrow.toolNames()).to.deep.equal(['weather--query'])
        await expect(narrow.callTool({ name: 'shout', arguments: { input: 'hi' } })).to.eventually.be.rejectedWith('there is no tool "shout"')
        await expect(mcpClient(network, { ...gateway, token: 'wrong' }, revision)).to.eventually.be.rejected()
      })
    })
  })

  it('carries 20 MB each way', async () => {
    const { structuredContent } = await (await mcpClient(network, gateway)).callTool({ name: toolNameOf('天气.查询'), arguments: { text: 'x'.repeat(20e6) } })
    expect((structuredContent as { text: string }).text.length).to.equal(20e6)
  })

  it('continues the trace of a request', async () => {
    const traceId = 'ab'.repeat(16)
    const { content } = await (await mcpClient(network, gateway)).callTool({ name: 'trace', _meta: { traceparent: `00-${traceId}-${'cd'.repeat(8)}-01` } })
    expect(content).to.deep.equal(said(traceId))
  })

  it('keeps the items of a stream that was not declared as one, and says what is wrong', async () => {
    const { content, isError } = await (await mcpClient(network, gateway)).callTool({ name: 'undeclared' })
    expect([isError, content[1]]).to.deep.equal([true, ...said('[{"n":1}]')])
  })

  it('thins out a flood of progress, and counts what it drops', async () => {
    let heard = 0
    await provider.provide('flood', async (_, ctx) => {
      for (const step of range(3000)) {
        ctx.progress(step)
        if (step % 50 === 0) { await setImmediate() }
      }
    })
    await (await mcpClient(network, gateway)).callTool({ name: 'flood' }, { onprogress: () => { heard++ } })
    expect(gateway.stats().refusals['mcp progress']).to.be.within(1, 3000 - heard)
  })

  it('answers bad JSON with 400 and a parse error', async () => {
    const response = await gateway.send('/mcp', { method: 'POST', body: '{', headers: ACCEPT })
    expect([response.status, (await response.json()).error.code]).to.deep.equal([400, -32700])
  })

  it('keeps a session to its caller, and lets an idle one give way to a new one', async () => {
    const begin = async (): Promise<string> => {
      const response = await gateway.send('/mcp', { json: INITIALIZE, headers: ACCEPT })
      await response.text()
      return String(response.headers.get('mcp-session-id'))
    }
    const ping = async (session: string, token?: string): Promise<number> => (
      (await gateway.send('/mcp', { token, json: { jsonrpc: '2.0', id: 1, method: 'ping' }, headers: { ...ACCEPT, 'mcp-session-id': session } })).status
    )
    const [listening, idle] = [await begin(), await begin()]
    const news = await gateway.send('/mcp', { headers: { ...ACCEPT, 'mcp-session-id': listening } })
    expect([await ping(idle, 'narrow'), await ping(idle)]).to.deep.equal([404, 200])
    for (let count = 0; count < MAX_SESSIONS; count += 16) { await Promise.all(range(16).map(begin)) }
    expect([await ping(idle), await ping(listening)]).to.deep.equal([404, 200])
    expect(gateway.stats().refusals['mcp sessions']).to.be.above(0)
    await news.body?.cancel()
  })

  it('offers a search tool and a call tool in place of the rest, when asked to', async () => {
    const searching = await testGateway(network, { agent: gateway.agent, mcpTools: 'search', callers: [{ name: 'narrow', token: 'narrow', call: ['weather.*'] }] })
    const [client, narrow] = [await mcpClient(network, searching), await mcpClient(network, { ...searching, token: 'narrow' })]
    const search = async (who: TestMcpClient, query: string): Promise<Tool[]> => (
      ((await who.callTool({ name: 'search_capabilities', arguments: { query } })).structuredContent as { capabilities: Tool[] }).capabilities
    )
    const shout = { name: 'call_capability', arguments: { name: 'shout', arguments: { input: 'hi' } } }
    expect(await client.toolNames()).to.deep.equal(['search_capabilities', 'call_capability'])
    expect((await search(client, 'what is the weather in Oslo'))[0]).to.deep.nested.include({ name: 'weather.query', 'inputSchema.required': ['city'] })
    expect((await search(client, 'hou')).map(({ name }) => name)).to.include('shout')
    expect((await client.callTool(shout)).content).to.deep.equal(said('HI'))
    expect((await search(narrow, '')).map(({ name }) => name)).to.deep.equal(['weather.query'])
    expect((await narrow.callTool(shout)).isError).to.equal(true)
  })

  it('lists no tools while it can ask nobody, and announces them when the hub is back', async function () {
    this.timeout(90_000)
    const own = new TestNetwork()
    network.onStop(async () => own.stop())
    const listen = (await own.startHub()).addresses.map(address => address.replace(/\/p2p\/.*/, ''))
    const alone = await testGateway(own)
    await own.hub.stop()
    const release = await holdPort(own, listen[0])
    const client = await mcpClient(own, alone)
    await client.watchTools()
    expect(await client.toolNames()).to.deep.equal([])
    await release()
    await own.startHub({ listen })
    await (await own.agent('late')).provide('late', () => 1)
    expect(await client.toldOf(names => names.length > 0)).to.deep.equal(['late'])
  })

  it('lets a running call end when it stops, and does not wait for those who only listen', async () => {
    const [stopping, held] = [await testGateway(network, { agent: gateway.agent }), new HeldHandler()]
    await provider.provide('last', held.handler)
    const clients = await Promise.all(REVISIONS.map(async revision => mcpClient(network, stopping, revision)))
    await clients[0].watchTools()
    const results = Promise.all(clients.map(async client => (await client.callTool({ name: 'last', arguments: { a: 1 } })).structuredContent))
    await held.started(2)
    const stopped = stopping.stop({ grace: Infinity })
    held.release()
    expect(await results).to.deep.equal([{ a: 1 }, { a: 1 }])
    await stopped
  })
})
