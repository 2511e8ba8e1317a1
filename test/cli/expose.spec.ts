import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { promisify } from 'node:util'
import { Server, ServerCredentials } from '@grpc/grpc-js'
import { loadSync } from '@grpc/proto-loader'
import { expect } from 'aegir/chai'
import { EVERYTHING, MCP_SERVER } from '../fixtures/mcp-server.ts'
import { AS_CA, AS_LOOPBACK, certify } from '../fixtures/organisation.ts'
import { TestShell } from '../fixtures/shell.ts'
import { Upstream } from '../fixtures/upstream.ts'
import type { Agent, ReachError } from '../../node/index.ts'
import type { ServerUnaryCall, ServiceDefinition, sendUnaryData } from '@grpc/grpc-js'

const variable = (name: string): string => `\${${name}}`

describe('reach expose', () => {
  const shell = new TestShell()
  let caller: Agent

  before(async () => {
    await shell.startHub()
    caller = await shell.agent('caller')
  })

  after(async () => shell.stop())

  it('gives a child the variables that are named, and none of its own, and refuses a second server', async () => {
    const env = { REACH_INVITE: await shell.hub.invite(), REACH_TOKEN: 'ours', OTHER: 'unnamed', SHOP_API_KEY: 'k-0123456789' }
    const command = shell.start(['expose', 'mcp', '--only', 'get-env,echo', '--env', 'SHOP_API_KEY', '--env', 'REGION=north', '--', process.execPath, EVERYTHING], { env })
    await command.printed(/ {2}echo\n {2}get-env\nReady/)
    const { HOME, LOGNAME, PATH, SHELL, TERM, USER, ...rest } = JSON.parse(await caller.call('get-env', {}) as string)
    expect(rest).to.deep.equal({ SHOP_API_KEY: '[masked]', REGION: 'north' })
    expect(await caller.call('echo', { message: '$(id) `id`' })).to.equal('Echo: $(id) `id`')

    const second = await shell.run(['expose', 'mcp', '--only', 'echo', '--', process.execPath, EVERYTHING])
    expect([second.code, second.stderr]).to.satisfy(([code, said]: [number, string]) => code === 2 && said.includes('--prefix'), second.stderr)
    command.child.kill('SIGTERM')
    expect((await command.ended).code).to.equal(0)
  })

  it('exposes all that a file lists, with its variables, its codec, and paths from its folder', async () => {
    const { url } = await Upstream.start(shell, (request, response) => { void text(request).then(body => response.end(`${body},${request.headers['x-region']}`)) })
    const folder = join(shell.home, 'config')
    mkdirSync(folder)
    writeFileSync(join(folder, 'csv.mjs'), 'export default { contentType: "text/csv", encode: row => row.join(), decode: body => String(body).split(",") }')
    writeFileSync(join(folder, 'server.mjs'), `import ${JSON.stringify(MCP_SERVER)}`)
    writeFileSync(join(folder, 'expose.yaml'), [
      '\ufeffname: shop',
      'expose:',
      `  - { mcp: [${JSON.stringify(process.execPath)}, server.mjs, library], only: search, prefix: books., timeout: 20s }`,
      `  - http: ${variable('SHOP_URL')}/rows`,
      '    capability: rows',
      '    codec: csv.mjs',
      `    headers: { X-Region: "${variable('REGION')}" }`
    ].join('\r\n'))
    const command = shell.start(['expose', 'config/expose.yaml', '--json'], { env: { SHOP_URL: url, REGION: 'north' } })
    expect(JSON.parse((await command.printed(/^\{"id".*\n/m))[0])).to.deep.include({ name: 'shop', capabilities: ['books.search', 'rows'] })
    expect(await caller.call('rows', ['a', 'b'])).to.deep.equal(['a', 'b', 'north'])
    expect((await caller.find('books.search'))[0].timeout).to.equal(20_000)
  })

  it('speaks TLS to a gRPC service, and refuses a certificate for another address', async () => {
    const ca = await certify(shell.home, { CN: 'Shop CA' }, AS_CA)
    const [proto, server] = [join(shell.home, 'bell.proto'), new Server()]
    writeFileSync(proto, 'syntax = "proto3"; message Note { string text = 1; } service Bell { rpc Ring (Note) returns (Note); }')
    server.addService(loadSync(proto).Bell as ServiceDefinition, { Ring: ({ request }: ServerUnaryCall<object, object>, done: sendUnaryData<object>) => { done(null, request) } })
    shell.onStop(() => { server.forceShutdown() })
    const [ours, anothers] = await Promise.all([AS_LOOPBACK, []].map(async names => {
      const { pem } = await certify(shell.home, { CN: 'shop' }, names, ca)
      const port = await promisify(server.bindAsync.bind(server))('127.0.0.1:0', ServerCredentials.createSsl(null, [{ cert_chain: Buffer.from(pem.cert), private_key: Buffer.from(pem.key) }]))
      return shell.start(['expose', 'grpc', `grpcs://127.0.0.1:${port}`, '--proto', proto], { env: { GRPC_DEFAULT_SSL_ROOTS_FILE_PATH: ca.cert } })
    }))
    await ours.printed(/Ready/)
    expect((await anothers.ended).stderr).to.match(/^UNAVAILABLE: .*certificate/m)
    expect(await caller.call('Bell.Ring', { text: 'ding' })).to.deep.equal({ text: 'ding' })
  })

  it('logs a failed call with its trace, at the level that is asked for', async () => {
    const { url } = await Upstream.start(shell, (_, response) => { response.writeHead(400).end('bad') })
    const command = shell.start(['expose', 'http', 'refusing', url, '--log-level', 'warn'])
    await command.printed(/Ready/)
    const { details: { traceId } } = await caller.call('refusing', {}).catch(err => err) as ReachError
    command.child.kill('SIGTERM')

    const entries = (await command.ended).stderr.trim().split('\n').map(line => JSON.parse(line) as Record<string, unknown>)
    expect(entries.find(({ event }) => event === 'span')).to.include({ level: 'warn', capability: 'refusing', traceId })
    expect(entries.filter(({ level }) => level === 'info')).to.deep.equal([])
  })

  it('names a wrong argument once', async () => {
    expect((await shell.run(['expose', 'http', 'lookup', 'nowhere'])).stderr).to.include('reach expose: http: must be a URL')
  })

  it('names the line of each fault in a file', async () => {
    writeFileSync(join(shell.home, 'bad.yaml'), `expose:\n  - mcp: npx my-server\n  - a2a: ${variable('UNSET')}\n    onyl: x\n  - capability: x\n`)
    const { code, stderr } = await shell.run(['expose', 'bad.yaml'])
    expect(code).to.equal(2)
    for (const fault of [/bad.yaml:2: \S+ must be a URL, or a command as a list/, /:3: \S+ the variable UNSET is not set/, /:4: .*Did you mean "only"/, /:5: .*only one, of mcp, a2a/]) { expect(stderr).to.match(fault) }
  })
})
