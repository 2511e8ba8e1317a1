import { expect } from 'aegir/chai'
import { LOOPBACK } from '../fixtures/network.ts'
import { TestShell } from '../fixtures/shell.ts'
import type { TraceList } from '../../bootstrap/index.ts'

describe('reach trace', () => {
  const shell = new TestShell()

  after(async () => shell.stop())

  it('shows the whole of a call that a command made, and lists it, while the hub logs JSON', async () => {
    const hub = shell.start(['hub', '--listen', LOOPBACK, '--http-port', '0'])
    await hub.printed(/Ready/)
    const agent = await shell.agent('weather', { invite: undefined })
    await agent.provide('forecast', () => { throw new Error('no \x1b[2Jsky') })

    const [, id] = /^trace ([\da-f]{32})\nHANDLER_FAILED/.exec((await shell.run(['call', 'forecast', '{}', '--trace'])).stderr) ?? []
    const [waterfall, { traces }, unknown] = await Promise.all([shell.output(['trace', id.slice(0, 8)]), shell.json<TraceList>(['trace', '--failed']), shell.run(['trace', '../status'])])

    const [call, run, , error] = waterfall.split('\n')
    expect(call).to.match(/^call forecast\t\S+\t0\.0ms\t[\d.]+m?s\t█{20}\tHANDLER_FAILED\tto weather, direct/)
    expect(run).to.match(/^ {2}run forecast\tweather\t.*\tHANDLER_FAILED\tfrom \S+, direct/)
    expect(error).to.equal('HANDLER_FAILED at weather: "forecast" on "weather" failed: no \\u001b[2Jsky')
    expect(traces.map(({ traceId }) => traceId)).to.deep.equal([id])
    expect(unknown.stderr).to.match(/^INVALID_INPUT: "..\/status" is not a trace id/)
    const log = (await hub.kill('SIGTERM')).stderr.trim().split('\n').map(line => JSON.parse(line) as Record<string, string>)
    expect(log.find(({ state }) => state === 'online')).to.include({ level: 'info', event: 'member', member: 'weather' })
  })
})
