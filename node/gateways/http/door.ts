import { valueReply } from '../core/failure.ts'
import type { Door, DoorParts, Reply } from '../core/door.ts'
import type { Visit } from '../core/visit.ts'

const CALL = '/v1/call/'

export class HttpDoor implements Door {
  constructor (readonly parts: DoorParts) {}

  serves (path: string): boolean {
    return path.startsWith(CALL)
  }

  async serve (visit: Visit): Promise<Reply> {
    return valueReply(await visit.caller.call(decodeURIComponent(visit.path.slice(CALL.length)), visit.json(), { signal: visit.signal }))
  }
}
