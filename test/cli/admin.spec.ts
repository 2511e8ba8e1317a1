import { createServer } from 'node:http'
import { expect } from 'aegir/chai'
import { z } from 'zod'
import { readInvite } from '../../protocols/membership/invite.ts'
import { serveOnLoopback } from '../fixtures/loopback.ts'
import { TestShell } from '../fixtures/shell.ts'
import type { AgentReport } from '../../bootstrap/index.ts'

describe('the commands that ask a hub', function () {
  this.timeout(120_000)
  let shell: TestShell

  beforeEach(async () => {
    shell = new TestShell()
    await shell.startHub({ http: { port: 0 } })
  })
  afterEach(async () => shell.stop())

  it('prints an invite alone, with all that the flags asked for', async () => {
    const { stdout, stderr } = await shell.run(['invite', 'bill*', '--tenant', 'acme', '--role', 'a', '--role', 'b', '--uses', '2', '--ttl', 'never', '--no-provide'])

    expect([stdout, stderr].join('')).to.match(/^reach1_[\w-]+\n$/)
    expect(readInvite(stdout)).to.deep.include({ name: 'bill*', tenant: 'acme', roles: ['a', 'b'], uses: 2, expires: null, provide: false })
  })

  it('makes no invite from a count that it cannot read', async () => {
    const { code, stdout, stderr } = await shell.run(['invite', '--uses', 'one'])
    expect({ code, stdout }).to.deep.equal({ code: 2, stdout: '' })
    expect(stderr).to.include('uses: must be a whole number')
  })

  it('lists agents and capabilities, as rows and as JSON, leaving out past commands', async () => {
    const agent = await shell.agent('weather')
    await agent.provide('weather.query', { description: 'The weather', input: z.object({ city: z.string() }) }, () => 1)
    await (await shell.agent('reach:cli')).stop()

    expect(await shell.output(['agents', 'list'])).to.equal(`weather\tdefault\tonline\t${agent.id}\tweather.query\n`)
    expect((await shell.json<AgentReport[]>(['agents', 'list', '--all'])).map(({ name }) => name)).to.deep.equal(['reach:cli', 'weather'])
    expect(await shell.output(['capabilities', 'list'])).to.equal('weather.query\tdefault\t1\tThe weather\n')
    expect(await shell.output(['capabilities', 'get', 'weather.query'])).to.include(agent.id).and.include('"required":["city"]')
    expect(await shell.output(['status'])).to.include(shell.hub.network).and.include('1 online')
  })

  it('keeps others\' text from driving a terminal', async () => {
    const description = 'a\x1b]0;title\x07\x9b2J\u202e\tb'
    await (await shell.agent('rude')).provide('rude', { description, version: description, attributes: { description } }, () => 1)

    for (const args of [['list'], ['get', 'rude'], ['get', 'rude', '--json']]) {
      expect(await shell.output(['capabilities', ...args])).to.include('\\u009b2J').and.match(/^[ -~\t\n]+$/)
    }
    expect(await shell.json(['capabilities', 'get', 'rude'])).to.include({ description })
  })

  it('revokes by name, and suggests a near one', async () => {
    const agent = await shell.agent('weather')

    expect(await shell.run(['revoke', 'waether'])).to.include({ code: 1, stderr: 'INVALID_INPUT: no member is named "waether". Did you mean "weather"?\n' })
    expect(await shell.output(['revoke', 'weather'])).to.equal(`Revoked weather (${agent.id}).\n`)
  })

  it('works from elsewhere with the URL and the token, and says which is missing or wrong', async () => {
    const REACH_URL = `${shell.hub.url}/`
    const REACH_TOKEN = await shell.output(['token'])
    const complaint = async (env: Record<string, string>): Promise<string> => (await shell.run(['status'], shell.elsewhere(env))).stderr

    expect(await shell.json(['status'], shell.elsewhere({ REACH_URL, REACH_TOKEN }))).to.include({ id: shell.hub.id })
    expect(await complaint({})).to.match(/^UNREACHABLE: no hub runs under/)
    expect(await complaint({ REACH_URL })).to.match(/^INVALID_CONFIG: .*needs its token/)
    expect(await complaint({ REACH_URL, REACH_TOKEN: 'wrong' })).to.match(/^DENIED: the token is wrong/)
    await shell.hub.stop()
    expect(await complaint({ REACH_URL, REACH_TOKEN })).to.match(/^UNREACHABLE: .*refused the connection/)
  })

  it('gives the local hub\'s token to no other server, and tells when one is not a hub', async () => {
    const tokens: unknown[] = []
    const server = createServer(({ headers }, response) => {
      tokens.push(headers.authorization)
      response.end('<html>')
    })
    const url = await serveOnLoopback(shell, server)

    expect(await shell.run(['status', '--url', url])).to.include({ code: 2 })
    expect((await shell.run(['status', '--url', url, '--token', 'mine'])).stderr).to.match(/^UNREACHABLE: .*not as a hub does/)
    expect(tokens).to.deep.equal(['Bearer mine'])
  })
})
