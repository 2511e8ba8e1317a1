import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect } from 'aegir/chai'
import { EVERYTHING } from '../fixtures/mcp-server.ts'
import { range, until } from '../fixtures/outcomes.ts'
import { REACH } from '../fixtures/shell.ts'
import { Lab } from './lab.ts'
import type { TestProcess } from '../fixtures/process.ts'

const CLIENT = fileURLToPath(new URL('../fixtures/programs/mcp-client.js', import.meta.url))

const POLICY = `policies:
  - tenant: default
    rules:
      - { action: allow, caller: tools, provide: '*' }
      - { action: allow, caller: desk, capabilities: [echo, get-env] }
`

describe('an MCP client and MCP servers, each on a private network of its own', () => {
  const servers: Record<string, TestProcess> = {}
  let lab: Lab, client: TestProcess, folder: string, toolsInvite: string, deskInvite: string
  let asked = 0

  async function ask<Answer = string> (tool: string, args: object = {}): Promise<Answer> {
    const id = ++asked
    client.child.stdin.write(`${id} ${tool} ${JSON.stringify(args)}\n`)
    return JSON.parse((await client.printed(new RegExp(`^${id} (.*)\n`, 'm')))[1])
  }

  async function sites (): Promise<string[]> {
    const answers = await Promise.all(range(6).map(async () => ask('get-env')))
    return [...new Set(answers.map(text => /"SITE": "(\w+)"/.exec(text)?.[1] ?? text))].sort()
  }

  async function serve (site: string): Promise<void> {
    servers[site] = lab.node(site, [REACH, 'expose', 'mcp', '--only', 'echo,get-env,get-sum', '--env', `SITE=${site}`, '--server-id', 'everything', '--', process.execPath, EVERYTHING], { REACH_INVITE: toolsInvite })
    await servers[site].printed(/Ready/)
  }

  before(async () => {
    folder = mkdtempSync(join(tmpdir(), 'reach-policy-'))
    writeFileSync(join(folder, 'policy.yaml'), POLICY)
    lab = new Lab()
    lab.addHost('desk', 'port-changing')
    lab.addHost('east', 'cone')
    lab.addHost('west', 'symmetric')
    await lab.node('hub', [REACH, 'hub', '--policy', join(folder, 'policy.yaml')]).printed(/Ready/);
    [toolsInvite, deskInvite] = await Promise.all(['tools', 'desk'].map(async name => (await lab.node('hub', [REACH, 'invite', name]).succeeded()).trim()))
    client = lab.node('desk', [CLIENT, REACH], { REACH_INVITE: deskInvite })
  })

  after(() => {
    lab?.remove()
    rmSync(folder, { recursive: true, force: true })
  })

  it('finds the tools of a server that starts later, with no address, and calls them', async () => {
    expect(await ask('tools')).to.deep.equal([])
    await serve('east')
    await until(async () => (await ask<string[]>('tools')).length === 2)
    expect(await ask('echo', { message: 'across' })).to.equal('Echo: across')
  })

  it('is shown, and can call, only what the policy allows', async () => {
    expect(await ask('tools')).to.have.members(['echo', 'get-env'])
    expect(await ask('get-sum', { a: 1, b: 2 })).to.not.include('is 3')
    const { stderr } = await lab.node('desk', [REACH, 'call', 'get-sum', '{"a":1,"b":2}'], { REACH_INVITE: deskInvite }).ended
    expect(stderr).to.match(/^DENIED/)
  })

  it('refuses another server under those names, though the policy lets it call none of them', async () => {
    const { stderr } = await lab.node('west', [REACH, 'expose', 'mcp', '--only', 'echo', '--', process.execPath, EVERYTHING], { REACH_INVITE: toolsInvite }).ended
    expect(stderr).to.include('--prefix')
  })

  it('takes no clone for a replica, though its host name, command and folder are the same', async () => {
    const start = (site: string): TestProcess => lab.node(site, [REACH, 'expose', 'mcp', '--only', 'echo', '--prefix', 'clone.', '--', process.execPath, EVERYTHING], { REACH_INVITE: toolsInvite })
    const first = start('east')
    await first.printed(/Ready/)
    expect((await start('west').ended).stderr).to.include('--server-id')
    await first.kill()
  })

  it('uses a replica on a third network, and that alone once the first host dies', async () => {
    await serve('west')
    await until(async () => (await sites()).join() === 'east,west')
    await servers.east.kill()
    expect(await sites()).to.deep.equal(['west'])
  })
})
