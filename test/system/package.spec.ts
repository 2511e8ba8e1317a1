import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { blocksOf, npmScripts } from '../docs/blocks.ts'
import { Reader } from '../docs/reader.ts'
import { TestProcess } from '../fixtures/process.ts'

describe('the packed package, installed into an empty folder', function () {
  this.timeout(300_000)
  let folder: string
  let reader: Reader

  before(async () => {
    folder = mkdtempSync(join(tmpdir(), 'reach-install-'))
    reader = new Reader(folder)
    const packed = await new TestProcess('npm', ['pack', '--silent', '--pack-destination', folder]).succeeded()
    writeFileSync(join(folder, 'package.json'), '{}')
    await new TestProcess('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', 'zod', `./${packed.trim()}`], { cwd: folder }).succeeded()
  })

  after(async () => {
    await reader.stop()
    rmSync(folder, { recursive: true, force: true })
  })

  it('has the reach command', async () => {
    expect(await new TestProcess(join(folder, 'node_modules', '.bin', 'reach'), ['--help'], { cwd: folder }).succeeded()).to.include('Usage: reach')
  })

  it('names the packages that gRPC needs, which it does not install', async () => {
    const script = 'await (await import("agent-reach/gateways")).expose(null, { grpc: "127.0.0.1:1", proto: "a.proto" })'
    expect((await new TestProcess(process.execPath, ['--input-type=module', '-e', script], { cwd: folder }).ended).stderr).to.include('npm install @grpc/grpc-js @grpc/proto-loader')
  })

  it('serves the console, and installs nothing that it is built with', async () => {
    const program = `
      import { createHub } from 'agent-reach/bootstrap'
      const hub = await createHub({ listen: '/ip4/127.0.0.1/tcp/0', http: { port: 0 }, dataDir: false })
      console.log(await (await fetch(hub.url)).text())
      await hub.stop()`
    expect(await new TestProcess(process.execPath, ['--input-type=module'], { cwd: folder, input: program }).succeeded()).to.include('Who calls whom')
    expect(readdirSync(join(folder, 'node_modules'))).to.not.include('preact').and.not.include('uplot')
  })

  it('runs the README\'s example', async () => {
    const example = blocksOf('README.md').filter(block => npmScripts(block) === undefined)
    expect(example.flatMap(({ expected }) => expected)).to.not.be.empty()
    for (const block of example) { await reader.follow(block) }
  })
})
