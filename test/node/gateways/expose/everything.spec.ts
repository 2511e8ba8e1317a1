import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { expect } from 'aegir/chai'
import { testGateway } from '../../../fixtures/gateway.ts'
import { REVISIONS, TestMcpClient, mcpClient } from '../../../fixtures/mcp-client.ts'
import { EVERYTHING } from '../../../fixtures/mcp-server.ts'
import { TestNetwork } from '../../../fixtures/network.ts'
import { exposing } from '../../../fixtures/upstream.ts'
import type { TestGateway } from '../../../fixtures/gateway.ts'
import type { Progress, Tool } from '@modelcontextprotocol/client'

const DATA = 'data:text/plain;base64,aGVsbG8='

/** Every tool. The one that fetches a URL is always given one that holds its own data, and each toggle is switched off again. */
const CALLS: Array<[string, Record<string, unknown>]> = [
  ['echo', { message: 'héllo 世界' }],
  ['get-annotated-message', { messageType: 'error', includeImage: true }],
  ['get-env', {}],
  ['get-resource-links', { count: 4 }],
  ['get-resource-reference', { resourceType: 'Text', resourceId: 2 }],
  ['get-resource-reference', { resourceId: -1 }],
  ['get-structured-content', { location: 'Chicago' }],
  ['get-sum', { a: 0.1, b: 0.2 }],
  ['get-tiny-image', {}],
  ['gzip-file-as-resource', { name: 'a.gz', data: DATA, outputType: 'resource' }],
  ['gzip-file-as-resource', { name: 'b.gz', data: DATA }],
  ['simulate-research-query', { topic: 'tides' }],
  ['toggle-simulated-logging', {}],
  ['toggle-simulated-logging', {}],
  ['toggle-subscriber-updates', {}],
  ['toggle-subscriber-updates', {}],
  ['trigger-long-running-operation', { duration: 0.1, steps: 2 }]
]

/** The server writes the time into its resources, and the newer revision has every server sign its results. */
async function outcomes (client: TestMcpClient): Promise<unknown[]> {
  const all = []
  for (const [name, args] of CALLS) {
    const progress: Progress[] = []
    const { _meta, ...result } = await client.callTool({ name, arguments: args }, { onprogress: report => { progress.push(report) } })
    all.push(JSON.parse(JSON.stringify({ name, result, progress }).replace(/created at [^"]+/g, 'created')))
  }
  return all
}

async function toolsOf (client: TestMcpClient): Promise<Tool[]> {
  return (await client.listTools()).tools.toSorted((a, b) => a.name < b.name ? -1 : 1)
}

describe('@modelcontextprotocol/server-everything, through the network', () => {
  const network = new TestNetwork()
  let gateway: TestGateway, tools: Tool[], results: unknown[]

  before(async () => {
    await network.startHub()
    const [direct] = await Promise.all([
      new TestMcpClient('2025-11-25').open(network, new StdioClientTransport({ command: process.execPath, args: [EVERYTHING], stderr: 'ignore' })),
      exposing(network, await network.agent('tools'), { mcp: [process.execPath, EVERYTHING] })
    ]);
    [gateway, tools, results] = await Promise.all([testGateway(network), toolsOf(direct), outcomes(direct)])
    expect(tools.map(({ name }) => name)).to.deep.equal([...new Set(CALLS.map(([name]) => name))])
  })

  after(async () => network.stop())

  REVISIONS.forEach(revision => {
    it(`gives a client of ${revision} the same tools and results as it does directly`, async () => {
      const client = await mcpClient(network, gateway, revision)
      // The newer revision has no `execution`.
      expect(await toolsOf(client)).to.deep.equal(revision === '2025-11-25' ? tools : tools.map(({ execution, ...tool }) => tool))
      expect(await outcomes(client)).to.deep.equal(results)
    })
  })
})
