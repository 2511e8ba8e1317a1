import { TASK_LIFE } from '../../protocols/task.ts'
import { query } from '../tasks/store/sql.ts'
import type { Tasks } from '../tasks/tasks.ts'

/**
 * What a run has decided and its tasks do not show, such as which capability an intent meant. It is kept beside the tasks,
 * for as long as they are. A run in which nothing fails, and no step has an intent, writes none.
 */
export class Notes {
  private constructor (private readonly tasks: Tasks, private readonly run: string, readonly known: Map<string, string>) {}

  static async load (tasks: Tasks, run: string): Promise<Notes> {
    const rows = await tasks.inStore(({ now }) => query<[string, string]>('SELECT name, note FROM reach_notes WHERE run = ? AND noted > ? ORDER BY noted', run, now - TASK_LIFE), { synced: false })
    return new Notes(tasks, run, new Map(rows))
  }

  /** With no `note`, forgets it. */
  async write (name: string, note?: string): Promise<void> {
    const { run } = this
    await this.tasks.inStore(function * ({ now }) {
      yield * query('DELETE FROM reach_notes WHERE noted <= ?', now - TASK_LIFE)
      yield * query('DELETE FROM reach_notes WHERE run = ? AND name = ?', run, name)
      if (note !== undefined) { yield * query('INSERT INTO reach_notes VALUES (?, ?, ?, ?)', run, name, note, now) }
    })
  }
}
