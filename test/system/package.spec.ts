import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { publint } from 'publint'
import ts from 'typescript'
import { blocksOf, npmScripts } from '../docs/blocks.ts'
import { Reader } from '../docs/reader.ts'
import { ROOT, TestProcess } from '../fixtures/process.ts'

describe('the packed package, installed into an empty folder with no compiler', function () {
  this.timeout(300_000)
  let folder: string
  let reader: Reader

  before(async () => {
    folder = mkdtempSync(join(tmpdir(), 'reach-install-'))
    reader = new Reader(folder)
    // From a git URL, npm first installs all that builds the package, which is too slow for every run.
    const from = process.env.PACKAGE_URL ?? `./${(await new TestProcess('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', folder]).succeeded()).trim()}`
    writeFileSync(join(folder, 'package.json'), '{}')
    await new TestProcess('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', 'zod', from], { cwd: folder, env: { CC: 'false', CXX: 'false' } }).succeeded()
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

  it('runs the simulator', async () => {
    expect(await new TestProcess(join(folder, 'node_modules', '.bin', 'reach'), ['sim', 'run', 'lost-reply'], { cwd: folder }).succeeded()).to.include('1 passed, 0 failed')
  })

  it('is clean by publint', async () => {
    expect((await publint({ pkgDir: join(folder, 'node_modules', 'agent-reach'), pack: false })).messages).to.deep.equal([])
  })

  const resolutions = { nodenext: [ts.ModuleKind.NodeNext, ts.ModuleResolutionKind.NodeNext], bundler: [ts.ModuleKind.ESNext, ts.ModuleResolutionKind.Bundler] } as const
  Object.entries(resolutions).forEach(([name, [module, moduleResolution]]) => {
    it(`has types that resolve under ${name}`, () => {
      const file = join(folder, `${name}.mts`)
      writeFileSync(file, `
        import { createAgent } from 'agent-reach'
        import { createHub } from 'agent-reach/bootstrap'
        import { createGateway } from 'agent-reach/gateways'
        import { createSim } from 'agent-reach/sim'
        // @ts-expect-error
        await createAgent({ name: 1 })
        // @ts-expect-error
        await createHub({ listen: 1 })
        // @ts-expect-error
        await createGateway({ port: 'any' })
        // @ts-expect-error
        createSim({ seed: 'one' })`)
      const program = ts.createProgram([file], { strict: true, noEmit: true, target: ts.ScriptTarget.ESNext, module, moduleResolution, types: ['node'], typeRoots: [join(ROOT, 'node_modules', '@types')] })
      const ours = program.getSourceFiles().filter(({ fileName }) => fileName === file || /node_modules\/agent-reach\/dist/.test(fileName))
      expect(ours.flatMap(source => program.getSemanticDiagnostics(source)).map(({ file, messageText }) => `${file?.fileName}: ${ts.flattenDiagnosticMessageText(messageText, '\n')}`)).to.deep.equal([])
    })
  })

  it('runs the README\'s example', async () => {
    const example = blocksOf('README.md').filter(block => npmScripts(block) === undefined)
    expect(example.flatMap(({ expected }) => expected)).to.not.be.empty()
    for (const block of example) { await reader.follow(block) }
  })
})
