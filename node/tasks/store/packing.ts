import { Packr } from 'msgpackr'
import type { Received, Sent, TaskRecord } from './records.ts'

/** For what only this store wrote. Users' values in it are bytes, which are not looked into. */
const packr = new Packr({ useRecords: false })

/** Every record is written several times, so it is stored as a list of values, without their names. */
export interface Packing<Task> {
  write(task: Task): Uint8Array
  /** It leaves `due` and `tell` to their columns. */
  read(id: string, bytes: Uint8Array): Task
}

/** Append only: a field's place is part of the stored format. */
function packing<Task extends TaskRecord> (own: Array<keyof Task>): Packing<Task> {
  const fields: Array<keyof Task> = ['capability', 'traceId', 'created', 'size', 'state', 'count', 'tail', 'error', 'reliability', 'round', 'queue', 'line', 'seq', 'claim', ...own]
  const blank = Object.fromEntries(['id', 'due', 'tell', ...fields].map(field => [field, undefined]))
  return {
    write: task => packr.pack(fields.map(field => task[field] ?? null)),
    read (id, bytes) {
      const [values, task] = [packr.unpack(bytes) as Array<Task[keyof Task] | null>, { ...blank } as unknown as Task]
      task.id = id
      values.forEach((value, index) => { if (value !== null) { task[fields[index]] = value } })
      return task
    }
  }
}

export const SENT_PACKING = packing<Sent>(['target', 'wanted', 'key', 'callback', 'pin', 'last', 'cancelling', 'label'])
export const RECEIVED_PACKING = packing<Received>(['from', 'byMail', 'ready', 'base', 'told', 'attempt', 'tries', 'holder', 'key', 'followed'])
