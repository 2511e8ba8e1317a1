import { ReachError } from '../../protocols/reach-error.ts'
import { userStatement } from './store/sql.ts'
import type { Transaction } from './interface.ts'
import type { UserStatement } from './store/sql.ts'
import type { Tasks } from './tasks.ts'

const MAX_WRITES = 100_000

/** Runs a handler's `work`, which holds no lock. If it succeeds, its statements join `writes`, to be committed with the result. */
export async function stage<Result> (work: (tx: Transaction) => Result, writes: UserStatement[], tasks: Tasks): Promise<Awaited<Result>> {
  const staged: UserStatement[] = []
  let isOpen = true
  const tx: Transaction = {
    run (sql, values) {
      if (!isOpen) { throw new ReachError('HANDLER_FAILED', 'this transaction is over. Await all of its work inside the function given to ctx.transaction.') }
      if (writes.length + staged.length >= MAX_WRITES) { throw new ReachError('TOO_LARGE', `a handler's transaction holds at most ${MAX_WRITES} statements.`) }
      staged.push(userStatement('write', sql, values))
    },
    query: async <Found>(sql: string, values?: readonly unknown[]) => await tasks.execute([userStatement('read', sql, values)]) as Found[]
  }
  try {
    const result = work(tx)
    // A plain function's statements count at once, so that a handler that forgets to await loses none.
    const value = (result instanceof Promise ? await result : result) as Awaited<Result>
    for (const statement of staged) { writes.push(statement) }
    return value
  } finally {
    isOpen = false
  }
}
