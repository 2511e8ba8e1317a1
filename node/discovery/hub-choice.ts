import type { Clock, Timer } from '../../protocols/clock.ts'

/** How long each hub has to itself before the next is dialled beside it. */
const HEAD_START = 300

/** The first of `hubs` that takes a connection, so that a silent one costs a moment and not a timeout. */
export async function firstToAnswer (hubs: string[], clock: Clock, connect: (hub: string) => Promise<unknown>, failed: (hub: string, err: unknown) => void): Promise<string | undefined> {
  let timer: Timer | undefined
  let [started, failures, over] = [0, 0, false]
  try {
    return await new Promise(resolve => {
      const next = (): void => {
        timer?.cancel()
        if (failures === hubs.length) { resolve(undefined) }
        if (started === hubs.length) { return }
        const hub = hubs[started++]
        timer = clock.after(HEAD_START, next)
        connect(hub).then(() => { resolve(hub) }, err => {
          if (over) { return }
          failures++
          failed(hub, err)
          next()
        })
      }
      next()
    })
  } finally {
    over = true
    timer?.cancel()
  }
}
