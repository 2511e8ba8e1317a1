import { MiB } from '../../protocols/limits.ts'
import { MAX_POST } from '../../protocols/task.ts'

/** Items that may travel in one message: those of one key, in order, up to a count and a size. A large one goes alone. */
export function batches<Item> (items: Item[], keyOf: (item: Item) => string, sizeOf: (item: Item) => number): Item[][] {
  const open = new Map<string, { items: Item[], bytes: number }>()
  const all: Item[][] = []
  for (const item of items) {
    const [key, size] = [keyOf(item), sizeOf(item)]
    let batch = open.get(key)
    if (batch === undefined || batch.items.length === MAX_POST || batch.bytes + size > MiB) {
      open.set(key, batch = { items: [], bytes: 0 })
      all.push(batch.items)
    }
    batch.items.push(item)
    batch.bytes += size
  }
  return all
}

/** The first tasks whose parcels fit in `bytes`, and one more. */
export function fitting<Task extends { size: number }> (tasks: Task[], bytes: number): Task[] {
  let left = bytes
  return tasks.filter(({ size }) => (left -= size) + size > 0)
}
