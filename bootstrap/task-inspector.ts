import { z } from 'zod'
import { checkSettings, settings } from '../node/options.ts'
import { taskQuery } from '../node/tasks/control.ts'
import { quote } from '../protocols/field-path.ts'
import { SECOND } from '../protocols/limits.ts'
import { denial } from '../protocols/membership/trust.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { FORWARD_OPERATE, OPERATE } from '../protocols/task.ts'
import type { Directory, Entry } from './directory.ts'
import type { HubTasks, TaskPlace } from './interface.ts'
import type { Member } from '../node/member/member.ts'
import type { TaskDetail, TaskSummary } from '../node/tasks/interface.ts'

const PATIENCE = { timeout: 5 * SECOND }
const AT_ONCE = 64

const agent = z.string().optional()
const listQuery = settings({ ...taskQuery.shape, agent })
const changeOptions = settings({ agent, move: z.boolean().default(false) })

type Request = z.input<typeof OPERATE.request>

/** An operator's view of the tasks of live agents. The hub stores none of it. */
export class TaskInspector implements HubTasks {
  readonly #member: Member
  readonly #directory: Directory

  constructor (member: Member, directory: Directory) {
    this.#member = member
    this.#directory = directory
    member.services.provide(FORWARD_OPERATE, async ({ agent, request }, from) => {
      if (from.kind !== 'hub') { throw denial('stranger', 'only a hub may ask that.') }
      return member.services.request(agent, OPERATE, request, PATIENCE)
    })
  }

  async list (given: Parameters<HubTasks['list']>[0] = {}): ReturnType<HubTasks['list']> {
    const { agent, ...query } = checkSettings(listQuery, given, 'tasks.list')
    const { answers, silent } = await this.#askAll<TaskSummary[]>(agent, { verb: 'list', query })
    // Replicas that share a store all list the same tasks.
    const tasks = new Map(answers.flatMap(({ place, answer }) => answer.map(task => [`${task.id} ${task.side} ${place.agent.name}`, { ...task, ...place }])))
    return { tasks: [...tasks.values()].sort((a, b) => b.created - a.created).slice(0, query.limit), silent }
  }

  /** The sender's view, if that is online, since only it knows the whole story. */
  async show (id: string, options: { agent?: string } = {}): Promise<TaskDetail & TaskPlace> {
    const { agent } = checkSettings(changeOptions, options, 'tasks')
    const { answers, silent } = await this.#askAll<TaskDetail | undefined>(agent, { verb: 'show', id })
    const found = answers.flatMap(({ place, answer }) => answer === undefined ? [] : [{ ...answer, ...place }])
    const task = found.find(({ side }) => side === 'sent') ?? found.find(({ state }) => state !== 'pending')
    if (task !== undefined) { return task }
    const unsure = silent.length === 0 ? 'Is its sender or its provider running?' : `${silent.length} did not answer, such as "${silent[0].name}".`
    throw new ReachError('INVALID_INPUT', `no agent that is online has the task ${quote(id)}. ${unsure}`, { details: { reason: 'unknown task' } })
  }

  async retry (id: string, options: { agent?: string, move?: boolean } = {}): Promise<TaskSummary & TaskPlace> {
    return this.#change({ verb: 'retry', id, move: checkSettings(changeOptions, options, 'tasks.retry').move }, options)
  }

  async cancel (id: string, options: { agent?: string } = {}): Promise<TaskSummary & TaskPlace> {
    return this.#change({ verb: 'cancel', id }, options)
  }

  async #change (request: Request & { id: string }, options: { agent?: string }): Promise<TaskSummary & TaskPlace> {
    const { agent } = await this.show(request.id, options)
    const [entry] = this.#online(agent.id)
    return { ...await this.#ask(entry, request) as TaskSummary, agent }
  }

  #online (agent?: string): Entry[] {
    const found = [...this.#directory.entries.values()].filter(({ presence, card: { credential: { kind, id, name } } }) => presence === 'online' && kind === 'agent' && [undefined, id, name].includes(agent))
    if (agent !== undefined && found.length === 0) { throw new ReachError('NO_PROVIDER', `no agent named ${quote(agent)} is online. \`reach agents list\` shows those that are.`) }
    return found
  }

  async #ask ({ hub, card: { id } }: Entry, request: Request): Promise<unknown> {
    const { services } = this.#member
    return hub === this.#member.id ? services.request(id, OPERATE, request, PATIENCE) : services.request(hub, FORWARD_OPERATE, { agent: id, request }, PATIENCE)
  }

  async #askAll<Answer> (agent: string | undefined, request: Request): Promise<{ answers: Array<{ place: TaskPlace, answer: Answer }>, silent: Array<TaskPlace['agent']> }> {
    const [left, answers, silent] = [this.#online(agent), [] as Array<{ place: TaskPlace, answer: Answer }>, [] as Array<TaskPlace['agent']>]
    await Promise.all(Array.from({ length: AT_ONCE }, async () => {
      for (let entry; (entry = left.pop()) !== undefined;) {
        const { id, name, tenant } = entry.card.credential
        await this.#ask(entry, request).then(answer => answers.push({ place: { agent: { id, name, tenant } }, answer: answer as Answer }), () => silent.push({ id, name, tenant }))
      }
    }))
    return { answers, silent }
  }
}
