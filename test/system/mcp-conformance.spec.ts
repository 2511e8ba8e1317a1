import { once } from 'node:events'
import { readFileSync, readdirSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { setTimeout as pause } from 'node:timers/promises'
import { expect } from 'aegir/chai'
import { testGateway } from '../fixtures/gateway.ts'
import { REVISIONS } from '../fixtures/mcp-client.ts'
import { TestNetwork } from '../fixtures/network.ts'
import { ROOT, TestProcess } from '../fixtures/process.ts'
import type { Agent, Handler } from '../../node/index.ts'
import type { AddressInfo } from 'node:net'

const SUITE = join(ROOT, 'node_modules', '@modelcontextprotocol', 'conformance', 'dist', 'index.js')

/** What docs/mcp.md says does not carry across, as `scenario/check`. */
const NOT_CARRIED = [
  /^(resources|prompts|completion|sep-2164-resource)-|^caching\/sep-2549-(resources|prompts)-/,
  // These need a tool that asks its client for something.
  /^(elicitation|input-required-result)-|^tools-call-(sampling|elicitation)\//,
  /^server-stateless\/sep-2575-(server-rejects-undeclared-capability|missing-capability-http-400|http-server-no-independent-requests-on-stream)$/,
  /^server-sse-polling\/server-sse-(priming-event|retry-field)$/
]

interface Check {
  id: string
  status: string
  errorMessage?: string
}

const IMAGE = { type: 'image', mimeType: 'image/png', data: 'iVBORw0KGgo=' }
const RESOURCE = { type: 'resource', resource: { uri: 'test://embedded-resource', mimeType: 'text/plain', text: 'Embedded.' } }

const reporting = (values: unknown[]): Handler => async (_, ctx) => {
  for (const value of values) {
    ctx.progress(value)
    // The suite prescribes this pause.
    await pause(50)
  }
  return 'Done.'
}

/** The tools that the suite asks a server to have, as ordinary capabilities of another agent. */
async function provideTools (agent: Agent): Promise<void> {
  let added = 0
  const handlers: Record<string, Handler> = {
    test_simple_text: () => 'This is a simple text response for testing.',
    test_image_content: () => [IMAGE],
    test_audio_content: () => [{ type: 'audio', mimeType: 'audio/wav', data: 'UklGRg==' }],
    test_embedded_resource: () => [RESOURCE],
    test_multiple_content_types: () => [{ type: 'text', text: 'Mixed.' }, IMAGE, RESOURCE],
    test_error_handling: () => { throw new Error('it always fails') },
    test_tool_with_progress: reporting([0, 50, 100].map(progress => ({ progress, total: 100 }))),
    test_tool_with_logging: reporting(['started', 'working', 'completed'].map(message => ({ level: 'info', message }))),
    test_logging_tool: reporting([{ level: 'info', message: 'unasked for' }]),
    test_reconnection: () => 'Done.',
    test_trigger_tool_change: async () => { await agent.provide(`added_${added++}`, () => {}) }
  }
  const address = { $anchor: 'addressDef', type: 'object', properties: { city: { type: 'string' } } }
  const text = { type: 'string' }
  const schemas = {
    test_custom_headers: { type: 'object', properties: { region: { ...text, 'x-mcp-header': 'Region' } }, required: ['region'] },
    json_schema_2020_12_tool: {
      $schema: 'https://json-schema.org/draft/2020-12/schema',
      type: 'object',
      $defs: { address },
      properties: { address: { $ref: '#/$defs/address' }, contactMethod: text, phone: text, email: text },
      allOf: [{ anyOf: [{ required: ['phone'] }, { required: ['email'] }] }],
      if: { properties: { contactMethod: { const: 'phone' } }, required: ['contactMethod'] },
      then: { required: ['phone'] },
      else: { required: ['email'] },
      additionalProperties: false
    }
  }
  await Promise.all([
    ...Object.entries(handlers).map(async ([name, handler]) => agent.provide(name, handler)),
    ...Object.entries(schemas).map(async ([name, input]) => agent.provide(name, { input }, given => given))
  ])
}

/** Those of a run's checks that the door is held to. */
function readChecks (results: string): Array<Check & { name: string }> {
  return readdirSync(results).flatMap(folder => {
    const scenario = folder.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, '')
    return (JSON.parse(readFileSync(join(results, folder, 'checks.json'), 'utf8')) as Check[]).map(check => ({ ...check, name: `${scenario}/${check.id}` }))
  }).filter(({ name }) => !NOT_CARRIED.some(pattern => pattern.test(name)))
}

describe('the official MCP conformance suite', () => {
  const network = new TestNetwork()
  let url: string

  before(async () => {
    await network.startHub()
    await provideTools(await network.agent('provider'))
    const gateway = await testGateway(network, { port: false })
    // The suite has no way to send a token.
    const server = createServer((request, response) => {
      request.headers.authorization = `Bearer ${gateway.token}`
      gateway.listener(request, response)
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    network.onStop(() => { server.close().closeAllConnections() })
    url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`
  })

  after(async () => network.stop())

  REVISIONS.forEach(revision => {
    it(`passes at revision ${revision}, but for what the docs say does not carry across`, async () => {
      const results = join(network.home, revision)
      const args = [SUITE, 'server', '--url', url, '--suite', 'all', '--spec-version', revision, '--output-dir', results]
      const suite = new TestProcess(process.env.CONFORMANCE_NODE ?? process.execPath, args)
      network.onStop(async () => suite.kill())
      const { stdout, stderr } = await suite.ended
      expect(stdout, `The suite needs Node 22 or later, as CONFORMANCE_NODE.\n${stderr}`).to.include('SUMMARY')
      const checks = readChecks(results)
      expect(checks.filter(({ status }) => status === 'FAILURE' || status === 'WARNING').map(({ name, errorMessage }) => `${name}: ${errorMessage}`)).to.deep.equal([])
      expect(checks.filter(({ status }) => status === 'SUCCESS').map(({ name }) => name)).to.include.members(['tools-list/tools-list', 'tools-call-with-progress/tools-call-with-progress'])
    })
  })
})
