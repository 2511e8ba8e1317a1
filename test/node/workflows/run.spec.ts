import { expect } from 'aegir/chai'
import { HeldHandler } from '../../fixtures/held-handler.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import { collect, failure, until } from '../../fixtures/outcomes.ts'
import type { Agent, WorkflowDefinition, WorkflowRun, WorkflowRunOptions } from '../../../node/index.ts'

describe('a workflow', () => {
  let network: TestNetwork
  let [runner, worker]: Agent[] = []
  let held: HeldHandler
  let echoed: unknown[]

  const start = async (definition: WorkflowDefinition, input?: unknown, options?: WorkflowRunOptions): Promise<WorkflowRun> => (await runner.workflow(definition)).run(input, options)

  beforeEach(async () => {
    network = new TestNetwork()
    await network.startHub()
    ;[runner, worker] = await Promise.all([network.agent('runner'), network.agent('worker')])
    ;[held, echoed] = [new HeldHandler(), []]
    await Promise.all([
      worker.provide('echo', input => {
        echoed.push(input)
        return input
      }),
      worker.provide('hold', held.handler),
      worker.provide('broken', () => { throw new Error('out of order') })
    ])
  })

  afterEach(async () => {
    held.release()
    await network.stop()
  })

  it('runs independent steps together, tells each result as it comes, and builds later inputs from them', async () => {
    const run = await start({
      steps: {
        sum: { capability: 'echo', needs: ['left', 'right', 'quick'], input: { total: 'left + right + quick' } },
        left: { capability: 'hold', input: 'input.n' },
        right: { capability: 'hold', input: 'input.n * 10' },
        quick: { capability: 'echo', input: 100 }
      },
      output: 'sum.total'
    }, { n: 2 })

    await held.started(2)
    for await (const event of run.events()) { if (event.type === 'succeeded' && event.value === 100) { break } }
    held.release()

    expect(await run.result()).to.equal(122)
    expect(new Set(held.runs.map(({ ctx }) => ctx.traceId)).size).to.equal(1)
  })

  it('skips a step whose condition is false, and maps over a list in order, a few at a time', async () => {
    const run = await start({
      steps: {
        never: { capability: 'broken', if: 'size(input) > 5' },
        each: { capability: 'hold', needs: 'never', map: 'input', concurrency: 2, input: '[index, item, never]' },
        none: { capability: 'broken', map: '[]' }
      }
    }, ['a', 'b', 'c'])

    await held.started(2)
    expect(await runner.tasks.list({ capability: 'hold' })).to.have.length(2)
    held.release()

    expect(await run.result()).to.deep.equal({ never: null, each: [[0, 'a', null], [1, 'b', null], [2, 'c', null]], none: [] })
  })

  it('goes on past a failure, or falls back, as each step says', async () => {
    const run = await start({
      steps: {
        extra: { capability: 'broken', onFailure: 'continue' },
        slow: { capability: 'absent', timeout: 20, fallback: { capability: 'echo', input: 'error.code' } },
        same: { capability: 'broken', input: 7, fallback: 'echo' },
        some: { capability: 'echo', map: '[{"n": 1}, {}]', input: 'item.n', onFailure: 'continue' },
        last: { capability: 'echo', needs: 'extra', input: 'errors.extra.code' }
      }
    })

    expect(await run.result()).to.deep.equal({ extra: null, slow: 'TIMEOUT', same: 7, some: [1, null], last: 'HANDLER_FAILED' })
    const [slow, ...others] = await runner.tasks.list({ capability: 'absent' })
    await failure((await runner.task(slow.id)).result(), 'CANCELLED')
    expect(others).to.deep.equal([])
  })

  it('stops at a failure and cancels the rest, and when run again repeats only what did not finish', async () => {
    let tries = 0
    await worker.provide('flaky', async () => {
      await held.started()
      if (++tries === 1) { throw new Error('not yet') }
      return 'now'
    })
    const definition: WorkflowDefinition = {
      steps: {
        first: { capability: 'echo', input: 1 },
        beside: { capability: 'hold', needs: 'first', input: 2, fallback: 'echo' },
        flaky: { capability: 'flaky', needs: 'first' },
        after: { capability: 'echo', needs: 'flaky', input: 3 }
      }
    }

    const error = await failure((await start(definition, null, { id: 'r' })).result(), 'HANDLER_FAILED', 'step "flaky" failed', 'not yet')
    expect(error.details).to.include({ step: 'flaky', run: 'r' })
    expect((await held.aborted()).code).to.equal('CANCELLED')
    expect(echoed).to.deep.equal([1])

    held.release()
    expect(await (await start(definition, null, { id: 'r' })).result()).to.deep.equal({ first: 1, beside: 2, flaky: 'now', after: 3 })
    expect(echoed).to.deep.equal([1, 3])
  })

  it('gives a run that reuses an id no result of another input', async () => {
    const definition = { steps: { only: { capability: 'echo', input: 'input' } }, output: 'only' }
    const results = []
    for (const input of [1, 2, 1]) { results.push(await (await start(definition, input, { id: 'r' })).result()) }

    expect(results).to.deep.equal([1, 2, 1])
    expect(echoed).to.deep.equal([1, 2])
  })

  it('keeps to the capability that an intent first meant, and to a fallback once taken', async () => {
    const weather = await worker.provide('weather.query', { description: 'Current weather and forecast for a city' }, () => 'clear')
    const definition = { steps: { sky: { intent: 'weather forecast for a city' }, late: { intent: 'invoice.print', fallback: { capability: 'echo', input: 0 } } } }
    expect(await (await start(definition, null, { id: 'r' })).result()).to.deep.equal({ sky: 'clear', late: 0 })

    await weather.withdraw()
    await worker.provide('invoice.print', () => 'printed')
    await until(async () => (await runner.match('invoice.print')).at(0)?.confidence === 1)

    expect(await (await start(definition, null, { id: 'r' })).result()).to.deep.equal({ sky: 'clear', late: 0 })
  })

  it('can be provided, and then shares its caller\'s session, reports its steps and is cancelled with the call', async () => {
    const caller = await network.agent('caller')
    await worker.provide('note', async (input, { session }) => session?.set('seen', input))
    await (await runner.workflow({ steps: { note: { capability: 'note', input: 'input' }, wait: { capability: 'hold', needs: 'note', if: 'input == "wait"' } }, output: '"ok"' })).provide('flow')
    const progress: unknown[] = []

    expect(await caller.call('flow', 'go', { session: 's', onProgress: value => progress.push(value) })).to.equal('ok')
    expect(await caller.session('s').get('seen')).to.equal('go')
    expect(progress).to.deep.include.members([{ step: 'note', type: 'succeeded' }, { step: 'wait', type: 'skipped' }])

    const task = await caller.submit('flow', 'wait')
    await held.started()
    await task.cancel()
    expect((await held.aborted()).code).to.equal('CANCELLED')
  })

  it('is cancelled by its signal', async () => {
    const controller = new AbortController()
    const run = await start({ steps: { wait: { capability: 'hold' }, after: { capability: 'echo', needs: 'wait' } } }, null, { signal: controller.signal })
    await held.started()

    controller.abort()

    await failure(run.result(), 'CANCELLED')
    await held.aborted()
    expect((await collect(run.events())).map(({ step, type }) => `${step} ${type}`)).to.deep.equal(['wait submitted', 'wait routed', 'wait cancelled'])
  })

  it('is left, with its steps running, by an agent that stops, and resumed by the next start that begins', async () => {
    const definition: WorkflowDefinition = { steps: { wait: { capability: 'hold', input: 1, fallback: 'echo' } } }
    const left = await start(definition, null, { resume: true })
    await held.started()
    await runner.stop()
    await failure(left.result(), 'STOPPED', left.id)

    runner = await network.agent('runner')
    await failure(start(definition, null, { resume: true, onTrace () { throw new Error('no log') } }), 'CANCELLED', 'onTrace threw')
    const runs = await Promise.all([start(definition, null, { resume: true }), start(definition, null, { resume: true })])
    held.release()

    expect(await Promise.all(runs.map(async run => run.result()))).to.deep.equal([{ wait: 1 }, { wait: 1 }])
    expect(runs.filter(({ id }) => id === left.id)).to.have.length(1)
    expect([held.runs.length, echoed.length]).to.deep.equal([2, 0])
  })
})
