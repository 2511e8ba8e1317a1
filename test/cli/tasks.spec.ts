import { expect } from 'aegir/chai'
import { ReachError } from '../../node/index.ts'
import { HeldHandler } from '../fixtures/held-handler.ts'
import { failure, until } from '../fixtures/outcomes.ts'
import { TestShell } from '../fixtures/shell.ts'
import type { Agent, Finding, TaskSummary } from '../../node/index.ts'

describe('tasks from the command line', function () {
  this.timeout(120_000)
  let shell: TestShell
  let desk: Agent

  beforeEach(async () => {
    shell = new TestShell()
    await shell.startHub({ http: { port: 0 } })
    desk = await shell.agent('desk', {}, { random: { ...shell.platform.random, fraction: () => 0 } })
  })
  afterEach(async () => shell.stop())

  it('submits with call --task, and gives the first result for a key', async () => {
    let runs = 0
    await desk.provide('open', function * () { yield * [++runs, 'done'] })

    expect(await shell.output(['call', 'open', '{}', '--key', 'k'])).to.equal('[1,"done"]\n')
    expect(await shell.output(['call', 'open', '{}', '--task', '--key', 'k', '--stream'])).to.equal('1\n"done"\n')
  })

  it('leaves a detached task with the hub for a provider that is away, and doctor names the folder that waits for it', async () => {
    const held = new HeldHandler()
    await desk.provide('open', held.handler)
    await desk.stop()
    const id = (await shell.output(['call', 'open', '7', '--detach'])).trim()
    const findings = await shell.json<Finding[]>(['doctor'])
    await (await shell.agent('desk')).provide('open', held.handler)
    await held.started()

    expect(held.runs[0].ctx.taskId).to.equal(id)
    expect(findings.filter(({ check }) => check === 'tasks').map(({ status, detail }) => [status, detail.includes('1 sent and 0 received')])).to.deep.equal([['warn', true]])
    expect(await shell.output(['tasks', 'cancel', id])).to.equal(`${id} is cancelled.\n`)
    expect((await held.aborted()).code).to.equal('CANCELLED')
  })

  it('lists, shows and retries a dead letter, and shows no payload', async () => {
    await desk.provide('open', (input, { attempt }) => {
      if (attempt <= 5) { throw new ReachError('UNAVAILABLE', 'the printer is on fire') }
      return input
    })
    const task = await (await shell.agent('shop')).submit('open', 'a secret')
    await failure(task.result(), 'UNAVAILABLE')

    expect((await shell.json<TaskSummary[]>(['tasks', 'list', '--state', 'dead'])).map(({ id, side }) => `${id} ${side}`).sort()).to.deep.equal([`${task.id} received`, `${task.id} sent`])
    await shell.output(['tasks', 'retry', task.id])
    await until(() => task.state === 'succeeded')
    expect(await shell.output(['tasks', 'show', task.id])).to.include('shop sent to desk').and.include('UNAVAILABLE: the printer is on fire').and.include('attempt 6').and.not.include('secret')
    expect((await shell.run(['tasks', 'show', 'd0'])).stderr).to.include('no agent that is online has the task')
  })
})
