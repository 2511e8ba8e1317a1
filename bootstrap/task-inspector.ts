import { z } from 'zod'
import { checkSettings, settings } from '../node/options.ts'
import { taskQuery } from '../node/tasks/control.ts'
import { quote } from '../protocols/field-path.ts'
import { ReachError } from '../protocols/reach-error.ts'
import { OPERATE } from '../protocols/task.ts'
import type { Canvass } from './canvass.ts'
import type { HubTasks, TaskPlace } from './interface.ts'
import type { TaskDetail, TaskSummary } from '../node/tasks/interface.ts'

const agent = z.string().optional()
const listQuery = settings({ ...taskQuery.shape, agent })
const changeOptions = settings({ agent, move: z.boolean().default(false) })

type Request = z.input<typeof OPERATE.request>

/** An operator's view of the tasks of live agents. The hub stores none of it. */
export class TaskInspector implements HubTasks {
  readonly #canvass: Canvass

  constructor (canvass: Canvass) {
    this.#canvass = canvass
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
    const [entry] = this.#canvass.named({ agent: agent.id })
    return { ...await this.#canvass.ask(entry, OPERATE, request) as TaskSummary, agent }
  }

  async #askAll<Answer> (agent: string | undefined, request: Request): Promise<{ answers: Array<{ place: TaskPlace, answer: Answer }>, silent: Array<TaskPlace['agent']> }> {
    const answers: Array<{ place: TaskPlace, answer: Answer }> = []
    const silent = await this.#canvass.askAll(this.#canvass.named({ agent }), OPERATE, request, (answer, from) => { answers.push({ place: { agent: from }, answer: answer as Answer }) })
    return { answers, silent }
  }
}
