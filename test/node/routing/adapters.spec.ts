import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { inTurn, withFleet } from '../../fixtures/fleet.ts'
import { collect, failure } from '../../fixtures/outcomes.ts'
import type { Fleet } from '../../fixtures/fleet.ts'

const FILE = `adapters:
  - capability: work
    where: { units: imperial }
    input:
      location: { name: input.city }
      days: input.?days
    output:
      ...: output.rest
      city: input.city
      celsius: (output.fahrenheit - 32) * 5 / 9
`

describe('adapters', () => {
  let fleet: Fleet
  const save = (text: string): string => {
    writeFileSync(join(fleet.home, 'adapters.yaml'), text)
    return join(fleet.home, 'adapters.yaml')
  }

  withFleet(started => { fleet = started })

  it('maps names and units from a file, for the providers that it fits alone', async () => {
    const inputs: Record<string, unknown> = {}
    await fleet.provider('metric', {}, (name, input) => (inputs[name] = input) && { sky: 'clear', city: 'Oslo', celsius: 10 })
    await fleet.provider('imperial', { attributes: { units: 'imperial' } }, (name, input) => (inputs[name] = input) && { fahrenheit: 50, rest: { sky: 'clear' } })
    const caller = await fleet.caller('caller', { adapters: save(`\ufeff${FILE.replaceAll('\n', '\r\n')}`) })

    for (const result of await inTurn(2, async () => caller.call('work', { city: 'Oslo' }))) { expect(result).to.deep.equal({ sky: 'clear', city: 'Oslo', celsius: 10 }) }
    expect(inputs).to.deep.equal({ metric: { city: 'Oslo' }, imperial: { location: { name: 'Oslo' } } })
    await failure(caller.call('work', { town: 'Oslo' }, { to: 'imperial' }), 'INVALID_INPUT', 'adapter', 'city')
  })

  it('gives no task to a provider that would misread it', async () => {
    await fleet.provider('metric', { reliability: 'acknowledged' }, name => name)
    await fleet.provider('imperial', { reliability: 'acknowledged', weight: 1000, attributes: { units: 'imperial' } }, name => name)
    const caller = await fleet.caller('caller', { adapters: save(FILE) })

    expect(await inTurn(3, async () => (await caller.submit('work', { city: 'Oslo' })).result())).to.deep.equal(['metric', 'metric', 'metric'])
    await failure(caller.submit('work', { city: 'Oslo' }, { to: 'imperial' }), 'INVALID_CONFIG', 'tasks are not adapted')
  })

  it('adapts afresh for each provider that a call moves to', async () => {
    await fleet.provider('odd', { weight: 1000 }, () => { throw Object.assign(new Error('down'), { retryable: true }) })
    await fleet.provider('plain', {}, (_, input) => input)
    const caller = await fleet.caller('caller', { adapters: [{ capability: 'work', to: 'odd', input: () => 'adapted', output: () => 'adapted' }] })

    expect(await inTurn(2, async () => caller.call('work', 'as given'))).to.deep.equal(['as given', 'as given'])
    expect(fleet.runs).to.include('odd')
  })

  it('maps each item of a stream by a function, and fails the call if that throws', async () => {
    await fleet.provider('a', {}, function * () { yield * [1, 2, 3] })
    const output = (item: number, limit: number): number => item > limit ? expect.fail('too big') : item * 10
    const caller = await fleet.caller('caller', { adapters: [{ capability: 'work', caller: 'someone-else', output: '0' }, { capability: 'work', output }] })

    expect(await caller.call('work', 3)).to.deep.equal([10, 20, 30])
    const items: unknown[] = []
    await failure(collect(caller.stream('work', 2), items), 'INVALID_OUTPUT', 'too big')
    expect(items).to.deep.equal([10, 20])
  })

  it('refuses a bad adapter at the start, with its line and column', async () => {
    await failure(fleet.caller('a', { adapters: save(FILE.replace('- 32)', '- 32))')) }), 'INVALID_CONFIG', 'adapters.yaml:10', 'column 25')
    await failure(fleet.caller('b', { adapters: [{ capability: 'work', input: { city: 'inptu.city' } }] }), 'INVALID_CONFIG', 'adapters[0].input.city', 'inptu')
    await failure(fleet.caller('c', { adapters: [{ capability: 'work', version: 'new', input: 'input' }] }), 'INVALID_CONFIG', 'adapters[0].version')
    await failure(fleet.caller('d', { adapters: join(fleet.home, 'none.yaml') }), 'INVALID_CONFIG', 'no such file')
  })
})
