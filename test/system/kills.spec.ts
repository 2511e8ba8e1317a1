import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'aegir/chai'
import { TestNetwork } from '../fixtures/network.ts'
import { range, until } from '../fixtures/outcomes.ts'
import { TestPostgres } from '../fixtures/postgres.ts'
import { ROOT, TestProcess } from '../fixtures/process.ts'

const LINES = 25

interface Effect { sender: string, n: number, began: number, ended: number }

/** A process that is started again whenever it is killed. */
class Actor {
  process: TestProcess
  /** The ids of the tasks that a sender has reported as stored, in its earlier lives. */
  private ids: string[] = []

  constructor (readonly role: string, readonly name: string, private readonly env: Record<string, string>) {
    this.process = this.start()
  }

  get isReady (): boolean {
    expect(this.process.child.exitCode, `${this.name} ended by itself: ${this.process.stderr}`).to.equal(null)
    return this.process.stdout.startsWith('ready')
  }

  get stored (): string[] {
    return [...this.ids, ...[...this.process.stdout.matchAll(/^stored \d+ (.+)\n/gm)].flatMap(([, ids]) => ids.split(','))]
  }

  tell (order: string): void {
    this.process.child.stdin.write(`${order}\n`)
  }

  async ask<Answer> (order: string): Promise<Answer> {
    this.tell(order)
    return JSON.parse((await this.process.printed(/^(?:effects|results) (.*)\n/m))[1])
  }

  async kill (): Promise<void> {
    await this.process.kill('SIGKILL')
    this.ids = this.stored
    this.process = this.start()
  }

  private start (): TestProcess {
    return new TestProcess(process.execPath, [join(ROOT, 'dist/test/fixtures/programs/task-actor.js'), this.role, this.name, String(this.ids.length)], { env: this.env })
  }
}

describe('tasks under SIGKILL', function () {
  this.timeout(600_000)
  let network: TestNetwork

  beforeEach(() => { network = new TestNetwork() })
  afterEach(async () => network.stop())

  async function massacre (kills: number, tasks: number, store?: string): Promise<void> {
    const actors: Actor[] = []
    network.onStop(async () => Promise.all(actors.map(async actor => actor.process.kill())))
    for (const [role, name] of [['hub', 'hub'], ['provider', 'desk-1'], ['provider', 'desk-2'], ['sender', 'ann'], ['sender', 'bob']]) {
      actors.push(new Actor(role, name, { REACH_HOME: network.home, LINES: String(LINES), ...store === undefined ? {} : { STORE: store } }))
      await until(() => actors.every(({ isReady }) => isReady))
    }
    const [providers, senders, each] = [actors.slice(1, 3), actors.slice(3), tasks / 2]

    for (let kill = 1; kill <= kills; kill++) {
      await until(() => actors.filter(({ isReady }) => isReady).length >= actors.length - 1)
      const ready = actors.filter(({ isReady }) => isReady)
      for (const sender of senders) { sender.tell(`submit ${each * kill / kills}`) }
      // Somewhere in the work that has just begun.
      await sleep(Math.random() * 150)
      await ready[Math.floor(Math.random() * ready.length)].kill()
    }

    for (const sender of senders) { sender.tell(`submit ${each}`) }
    await until(() => senders.every(sender => sender.isReady && sender.stored.length === each))
    for (const sender of senders) { expect(await sender.ask(`results ${sender.stored.join()}`)).to.deep.equal(range(each)) }
    const effects = (await Promise.all(providers.slice(store === undefined ? 0 : 1).map(async provider => provider.ask<Effect[]>('effects')))).flat()
    for (const { name } of senders) {
      const own = effects.filter(({ sender }) => sender === name).sort((a, b) => a.n - b.n)
      expect(own.map(({ n }) => n), 'every effect once').to.deep.equal(range(each))
      expect(own.filter(({ n, began }) => n >= LINES && began < own[n - LINES].ended), 'begun before the task ahead had ended').to.deep.equal([])
    }
  }

  it('loses none of 20,000 tasks, keeps their order and counts each effect once, through 200 kills of senders, providers and the hub', async () => {
    await massacre(200, 20_000)
  })

  it('does the same for replicas that share PostgreSQL', async () => {
    const postgres = await TestPostgres.create()
    network.onStop(() => { postgres.destroy() })
    await massacre(20, 2000, postgres.url)
  })
})
