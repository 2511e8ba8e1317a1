import assert from 'node:assert/strict'
import { scenario } from '../scenario.ts'

const SECRETS = { password: 'correct-horse-7', token: 'tk_51fd09aa3c', phone: '555 0142 8890' }

export default scenario({
  about: 'Inputs and metadata hold a password, a token and a phone number, which errors repeat. None shows in any log, trace, metric or report.',
  async run (sim) {
    const lines: string[] = []
    const write = (fields: object, message: string): void => { lines.push(JSON.stringify({ ...fields, message })) }
    const logger = { debug: write, info: write, warn: write, error: write }
    const hub = await sim.hub({ logger })
    const [front, middle, bank] = [await sim.agent({ name: 'front', logger }), await sim.agent({ name: 'middle', logger }), await sim.agent({ name: 'bank', logger })]
    await bank.provide('account.open', { description: 'Opens a bank account' }, (input, { metadata }) => {
      const { password, phone } = input as typeof SECRETS
      throw new Error(`no account has ${phone} with ${password}, nor is ${String(metadata.token)} known`)
    })
    // Its own caller never sees the secrets, so nothing there could know them in the error that comes back.
    await middle.provide('signup', async (_, ctx) => ctx.call('account.open', input, options))
    await bank.subscribe('logins', data => { throw new Error(`cannot use ${(data as typeof SECRETS).password}`) })
    const [input, options] = [{ password: SECRETS.password, phone: SECRETS.phone }, { metadata: { token: SECRETS.token } }]

    await assert.rejects(front.call('account.open', input, options), { message: new RegExp(SECRETS.password) })
    await assert.rejects(front.call('signup'), { code: 'HANDLER_FAILED' })
    await assert.rejects(front.ask(`open a bank account for ${SECRETS.phone}`, input, options))
    await assert.rejects((await front.submit('account.open', input, options)).result(), { code: 'HANDLER_FAILED' })
    await front.notify('account.open', input, options)
    await front.broadcast('logins', input, { onTrace () {} })
    await sim.advance(1000)

    const { traces } = await hub.traces()
    assert.equal(traces.length, 6)
    const pages = [traces, await Promise.all(traces.map(async ({ traceId }) => hub.trace(traceId))), await hub.traffic(), hub.alerts(), await Promise.all([hub, front, middle, bank].map(async part => part.metrics()))]
    for (const [where, text] of Object.entries({ log: lines.join('\n'), pages: JSON.stringify(pages), events: JSON.stringify(sim.trace) })) {
      for (const secret of Object.values(SECRETS)) { assert.ok(!text.includes(secret), `"${secret}" shows in the ${where}`) }
      assert.ok(text.includes('no account has [masked] with [masked], nor is [masked] known'), `the rest of the error is missing from the ${where}`)
    }
  }
})
