import type { Door } from './door.ts'

export type LoadedDoor = Omit<Door, 'serves' | 'greet'>

/** A door whose SDK is loaded by its first request, since most gateways never get one. */
export function lazyDoor (serves: Door['serves'], load: () => Promise<LoadedDoor>): Door {
  let door: Promise<LoadedDoor> | undefined
  return {
    serves,
    serve: async visit => (await (door ??= load())).serve(visit),
    drain: async () => (await door)?.drain?.(),
    close: async () => (await door)?.close?.()
  }
}
