import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { McpServer, WebStandardStreamableHTTPServerTransport, createMcpHandler } from '@modelcontextprotocol/server'
import { expect } from 'aegir/chai'
import { z } from 'zod'
import { expose } from '../../../../node/gateways/index.ts'
import { MCP_SERVER, libraryServer } from '../../../fixtures/mcp-server.ts'
import { TestNetwork } from '../../../fixtures/network.ts'
import { failure, range, until } from '../../../fixtures/outcomes.ts'
import { Upstream, exposing } from '../../../fixtures/upstream.ts'
import type { Agent } from '../../../../node/index.ts'
import type { Watched } from '../../../fixtures/upstream.ts'

const TOOLS = ['refuse', 'search', 'toggle', 'trace', 'wait']

function said ({ events }: Watched, type: 'stderr' | 'warning'): string[] {
  return events.flatMap(event => event.type === type ? [event.message] : [])
}

function kill (child: Watched): void {
  process.kill(Number(said(child, 'stderr').findLast(line => line.startsWith('pid '))?.slice(4)), 'SIGKILL')
}

describe('exposing an MCP server', () => {
  const network = new TestNetwork()
  let caller: Agent, one: Agent, two: Agent, three: Agent

  before(async () => {
    await network.startHub();
    [caller, one, two, three] = await Promise.all(['caller', 'one', 'two', 'three'].map(async name => network.agent(name)))
  })

  after(async () => network.stop())

  async function library (name: string, tag = name): Promise<{ mcp: string, upstream: Upstream, heard: string[], add(tool: string): void }> {
    const [added, heard]: string[][] = [[], []]
    const handler = createMcpHandler(() => libraryServer({ name, tag, added, heard: what => { heard.push(what) } }))
    network.onStop(handler.close)
    const upstream = await Upstream.fetching(network, handler.fetch)
    const add = (tool: string): void => {
      added.push(tool)
      handler.notify.toolsChanged()
    }
    return { mcp: `${upstream.url}/mcp`, upstream, heard, add }
  }

  async function cancelsOnProgress (capability: string): Promise<void> {
    const [abort, progress] = [new AbortController(), [] as unknown[]]
    await failure(caller.call(capability, {}, { signal: abort.signal, onProgress: value => { progress.push(value); abort.abort() } }), 'CANCELLED')
    expect(progress).to.deep.equal([{ progress: 1, total: 2 }])
  }

  describe('by its command', () => {
    const blocker = join(network.home, 'closed')
    let child: Watched

    before(async () => { child = await exposing(network, one, { mcp: [process.execPath, MCP_SERVER, 'library', blocker] }) })

    it('keeps each tool\'s name, description and schema', async () => {
      expect(child.exposed.capabilities).to.deep.equal(TOOLS)
      const [{ description, input }] = await caller.find('search')
      expect(description).to.equal('Searches the shelves')
      expect(input).to.deep.include({ properties: { query: { type: 'string' } }, required: ['query'] })
      expect(await caller.call('search', { query: 'maps' })).to.match(/^\d+ found maps$/)
      await failure(caller.call('search', { query: 1 }), 'INVALID_INPUT', 'input.query')
      await failure(caller.call('refuse'), 'HANDLER_FAILED', 'it is on loan')
    })

    it('carries the trace, progress and cancellation', async () => {
      const trace = 'ab'.repeat(16)
      expect(await caller.call('trace', {}, { traceparent: `00-${trace}-${'cd'.repeat(8)}-01` })).to.include(`00-${trace}-`)
      await cancelsOnProgress('wait')
      await until(() => said(child, 'stderr').includes('cancelled'))
    })

    it('follows changes to the list', async () => {
      await caller.call('toggle', { tool: 'new/tool' })
      await until(() => child.exposed.capabilities.includes('new_tool'))
      expect(await caller.call('new_tool', {})).to.equal('this is new/tool')
      await caller.call('toggle', { tool: 'new/tool' })
      await until(async () => (await caller.find('new_tool')).length === 0)
    })

    it('withdraws a crashed child, keeps its names from another server, and restarts it', async () => {
      writeFileSync(blocker, '')
      await failure(caller.call('wait', {}, { onProgress: () => { kill(child) } }), 'OUTCOME_UNKNOWN')
      await until(async () => (await caller.find('search')).length === 0)
      await failure(expose(two, { mcp: (await library('archive')).mcp, only: ['search'] }), 'INVALID_CONFIG', '"one" has another "search"', '--prefix')
      rmSync(blocker)
      await until(() => child.exposed.capabilities.length > 0)
      expect(await caller.call('search', { query: 'maps' })).to.include('found maps')
    })

    it('ends the child and frees its names when it stops', async () => {
      await child.exposed.stop()
      expect(() => { kill(child) }).to.throw('ESRCH')
      const { exposed } = await exposing(network, two, { mcp: (await library('archive')).mcp, only: ['sea*'] })
      expect(exposed.capabilities).to.deep.equal(['search'])
      await exposed.stop()
    })

    it('takes a server that speaks only the newest revision, and ends it with the agent', async () => {
      const agent = await network.agent('passing')
      const modern = await exposing(network, agent, { mcp: [process.execPath, MCP_SERVER, 'modern'], prefix: 'modern.' })
      expect(await caller.call('modern.search', { query: 'maps' })).to.include('found maps')
      await agent.stop()
      await until(() => modern.exposed.capabilities.length === 0)
      await modern.exposed.stop()
      expect(() => { kill(modern) }).to.throw('ESRCH')
    })

    it('says why a command did not start', async () => {
      await failure(expose(one, { mcp: ['no-such-program'] }), 'INVALID_CONFIG', 'no such program')
      await failure(expose(one, { mcp: [process.execPath, '-e', 'console.error("set " + process.env.API_KEY)'], env: { API_KEY: 'k-123456789' } }), 'UNAVAILABLE', 'It said: set [masked]')
    })
  })

  describe('by its URL', () => {
    it('carries progress and cancellation, follows the list, and takes a cut stream for an error', async () => {
      const { mcp, upstream, heard, add } = await library('library')
      const { exposed } = await exposing(network, one, { mcp, prefix: 'url.' })
      await cancelsOnProgress('url.wait')
      await until(() => heard.includes('cancelled'))
      add('atlas')
      await until(() => exposed.capabilities.includes('url.atlas'))
      await failure(caller.call('url.wait', {}, { onProgress: () => { upstream.cut() } }), 'OUTCOME_UNKNOWN', 'cut short')
    })

    it('opens a new session with a 2025 server that has restarted', async () => {
      const start = async (): Promise<WebStandardStreamableHTTPServerTransport> => {
        const started = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => crypto.randomUUID() })
        await libraryServer({ name: 'old', tag: 'old', added: [], heard: () => {} }).connect(started)
        network.onStop(async () => started.close())
        return started
      }
      let transport = await start()
      const upstream = await Upstream.fetching(network, async request => transport.handleRequest(request))
      const { events } = await exposing(network, one, { mcp: upstream.url, prefix: 'old.' })
      transport = await start()
      upstream.cut()
      await until(() => events.filter(({ type }) => type === 'provided').length === 3)
      expect(await caller.call('old.search', { query: 'maps' })).to.equal('old found maps')
    })

    it('leaves a schema that it cannot compile to the server', async () => {
      const handler = createMcpHandler(() => {
        const server = new McpServer({ name: 'python', version: '1.0.0' })
        server.registerTool('match', { inputSchema: z.object({ id: z.string().meta({ pattern: '(?P<id>.)' }) }) }, ({ id }) => ({ content: [{ type: 'text', text: id }] }))
        return server
      })
      network.onStop(handler.close)
      await exposing(network, one, { mcp: (await Upstream.fetching(network, handler.fetch)).url })
      expect(JSON.stringify((await caller.find('match'))[0].input)).to.include('(?P<id>.)')
      expect(await caller.call('match', { id: 'a' })).to.equal('a')
    })

    it('gives no structured result in which an integer was rounded', async () => {
      const handler = createMcpHandler(() => {
        const server = new McpServer({ name: 'ids', version: '1.0.0' })
        server.registerTool('parse', { inputSchema: z.object({ text: z.string() }) }, ({ text }) => ({ content: [{ type: 'text', text }], structuredContent: JSON.parse(text) }))
        return server
      })
      network.onStop(handler.close)
      await exposing(network, one, { mcp: (await Upstream.fetching(network, handler.fetch)).url })
      await failure(caller.call('parse', { text: '{"id": 9007199254740993}' }), 'INVALID_OUTPUT', '9007199254740993')
      expect(await caller.call('parse', { text: '{"mass": 6e24, "id": "9007199254740993"}' })).to.deep.equal({ mass: 6e24, id: '9007199254740993' })
    })

    it('takes no date or version in a tool\'s prose for a rounded number', async () => {
      const handler = createMcpHandler(() => {
        const server = new McpServer({ name: 'planets', version: '1.0.0' })
        server.registerTool('weigh', {}, () => ({ content: [{ type: 'text', text: 'As of 2024-01-15, by model 1.2.3' }], structuredContent: { mass: 6e24 } }))
        return server
      })
      network.onStop(handler.close)
      await exposing(network, one, { mcp: (await Upstream.fetching(network, handler.fetch)).url })
      expect(await caller.call('weigh', {})).to.deep.equal({ mass: 6e24 })
    })

    it('names the tools when `only` fits none', async () => {
      await failure(expose(one, { mcp: (await library('library')).mcp, only: ['serach'] }), 'INVALID_CONFIG', '"serach"', 'search, trace')
    })
  })

  describe('beside others', () => {
    it('lets exactly one of several servers that start at once have the names', async () => {
      const servers = await Promise.all(['a', 'b', 'c'].map(async name => library(name)))
      for (const round of range(3)) {
        const outcomes = await Promise.allSettled([one, two, three].map(async (agent, at) => exposing(network, agent, { mcp: servers[at].mcp, prefix: `race${round}.` })))
        expect(outcomes.map(({ status }) => status).sort()).to.deep.equal(['fulfilled', 'rejected', 'rejected'])
        expect(await caller.find(`race${round}.search`)).to.have.length(1)
      }
    })

    it('tells servers of one name apart by their address and their key, unless they share an id', async () => {
      const [first, second] = await Promise.all([library('server'), library('server')])
      await exposing(network, one, { mcp: first.mcp, prefix: 'same.' })
      await failure(expose(two, { mcp: second.mcp, prefix: 'same.' }), 'INVALID_CONFIG', '--prefix', '--server-id')
      await failure(expose(two, { mcp: first.mcp, headers: { authorization: 'Bearer other' }, prefix: 'same.' }), 'INVALID_CONFIG', '--prefix')
      await exposing(network, two, { mcp: first.mcp, prefix: 'same.' })
      expect(await caller.find('same.search')).to.have.length(2)
      await exposing(network, one, { mcp: first.mcp, prefix: 'id.', serverId: 'books' })
      await exposing(network, two, { mcp: second.mcp, prefix: 'id.', serverId: 'books' })
      expect(await caller.find('id.search')).to.have.length(2)
    })

    it('takes one command for replicas only in the same folder', async () => {
      const settings = { mcp: [process.execPath, MCP_SERVER, 'library'], prefix: 'folder.' }
      await Promise.all([one, two].map(async agent => exposing(network, agent, settings)))
      await failure(expose(three, { ...settings, cwd: network.home }), 'INVALID_CONFIG', '--server-id')
      expect(await caller.find('folder.search')).to.have.length(2)
    })

    it('leaves out a tool that appears later under a name that an agent provides', async () => {
      await two.provide('late.atlas', () => 'native')
      const { mcp, add } = await library('library')
      const late = await exposing(network, one, { mcp, prefix: 'late.' })
      add('atlas')
      add('globe')
      await until(() => late.exposed.capabilities.includes('late.globe') && said(late, 'warning').length > 0)
      expect(said(late, 'warning')[0]).to.include('"two" has another "late.atlas"')
      expect(await caller.find('late.atlas')).to.have.length(1)
    })

    it('keeps an HTTP endpoint from its names, though not from an ordinary provider\'s', async () => {
      const { mcp } = await library('library')
      await exposing(network, one, { mcp, prefix: 'mixed.' })
      await failure(expose(two, { http: mcp, capability: 'mixed.search' }), 'INVALID_CONFIG', '--prefix')
      await one.provide('mixed.other', () => 'native')
      await exposing(network, two, { http: mcp, capability: 'mixed.other' })
      expect(await caller.find('mixed.other')).to.have.length(2)
    })

    it('spreads calls over replicas that start at once, and fails over between them', async () => {
      const [left, right] = await Promise.all([library('library', 'left'), library('library', 'right')])
      const [{ exposed }] = await Promise.all([exposing(network, one, { mcp: left.mcp, prefix: 'twin.', serverId: 'twin' }), exposing(network, two, { mcp: right.mcp, prefix: 'twin.', serverId: 'twin' })])
      const answers = async (): Promise<unknown[]> => [...new Set(await Promise.all(range(8).map(async () => caller.call('twin.search', { query: 'it' }))))].sort()
      expect(await answers()).to.deep.equal(['left found it', 'right found it'])
      left.upstream.down()
      await until(() => exposed.capabilities.length === 0)
      expect(await answers()).to.deep.equal(['right found it'])
      await left.upstream.up()
      await until(async () => (await answers()).length === 2)
    })
  })
})
