import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { expect } from 'aegir/chai'
import { HeldHandler } from '../fixtures/held-handler.ts'
import { holdPort } from '../fixtures/loopback.ts'
import { REVISIONS, TestMcpClient } from '../fixtures/mcp-client.ts'
import { LOOPBACK } from '../fixtures/network.ts'
import { until } from '../fixtures/outcomes.ts'
import { REACH, TestShell } from '../fixtures/shell.ts'
import type { Revision } from '../fixtures/mcp-client.ts'

describe('reach gateway --mcp-stdio', () => {
  let shell: TestShell

  async function launch (revision: Revision, ...args: string[]): Promise<TestMcpClient> {
    const command = [REACH, 'gateway', '--mcp-stdio', '--listen', LOOPBACK, ...args]
    return new TestMcpClient(revision).open(shell, new StdioClientTransport({ command: process.execPath, args: command, env: { REACH_HOME: shell.home }, stderr: 'ignore' }))
  }

  beforeEach(() => { shell = new TestShell() })
  afterEach(async () => shell.stop())

  it('answers while the hub is away, and announces its tools once it has joined', async function () {
    this.timeout(90_000)
    const away = await shell.startHub()
    const [provider, invite, held] = [await shell.agent('provider'), await away.invite(), new HeldHandler()]
    await Promise.all([provider.provide('echo', input => input), provider.provide('slow', held.handler)])
    const listen = away.addresses.map(address => address.replace(/\/p2p\/.*/, ''))
    await away.stop()
    const release = await holdPort(shell, listen[0])
    const clients = await Promise.all(REVISIONS.map(async (revision, index) => launch(revision, '--invite', invite, '--name', `mcp-${index}`)))
    await Promise.all(clients.map(async client => {
      await client.watchTools()
      expect(await client.toolNames()).to.deep.equal([])
      expect(JSON.stringify(await client.callTool({ name: 'echo' }))).to.include('has not joined')
    }))

    await release()
    await shell.startHub({ listen })
    await Promise.all(clients.map(async client => {
      await client.toldOf(names => names.includes('slow'))
      expect((await client.callTool({ name: 'echo', arguments: { a: 1 } })).structuredContent).to.deep.equal({ a: 1 })
    }))
    const cancel = new AbortController()
    const results = Promise.allSettled(clients.map(async client => client.callTool({ name: 'slow' }, { signal: cancel.signal })))
    await held.started(2)
    cancel.abort()
    await Promise.all([results, until(() => held.runs.every(({ ctx }) => ctx.signal.aborted))])
    held.release()
  })

  it('prints nothing but protocol, and ends with its input', async () => {
    const gateway = shell.start(['gateway', '--mcp-stdio', '--mcp-tools', 'search'])
    const send = (id: number, method: string, params: object): void => { gateway.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\r\n`) }
    send(0, 'initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } })
    send(1, 'tools/list', {})
    await Promise.all([gateway.printed(/call_capability/), gateway.printed(/keeps trying/)])
    gateway.child.stdin.end()
    expect((await gateway.succeeded()).trim().split('\n').map(line => JSON.parse(line).id)).to.deep.equal([0, 1])
  })

  it('refuses a number that it would round, and what is not JSON, and goes on', async () => {
    const gateway = shell.start(['gateway', '--mcp-stdio'])
    const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } }
    gateway.child.stdin.write(`\ufeff${JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'initialize', params })}\n\n`)
    await gateway.printed(/serverInfo/)
    gateway.child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"n":9007199254740993}}}\n{bad\n{"jsonrpc":"2.0","id":2,"method":"ping"}\n')
    await gateway.printed(/"id":2/)
    gateway.child.stdin.end()
    const answers = (await gateway.succeeded()).trim().split('\n').map(line => JSON.parse(line))
    expect(answers.map(({ id, error }) => [id, error?.code])).to.deep.equal([[0, undefined], [1, -32602], [undefined, -32700], [2, undefined]])
    expect(answers[1].error.message).to.include('9007199254740993')
  })

  it('ends with the reason if its invite can never work', async () => {
    const { code, stdout, stderr } = await shell.run(['gateway', '--mcp-stdio', '--invite', 'nonsense'])
    expect({ code, stdout }).to.deep.equal({ code: 2, stdout: '' })
    expect(stderr).to.include('invite')
  })
})
