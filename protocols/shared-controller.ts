import { setMaxListeners } from 'node:events'

/** A controller whose signal any number of waits may listen to, with no leak warning from Node. */
export function sharedController (): AbortController {
  const controller = new AbortController()
  setMaxListeners(Infinity, controller.signal)
  return controller
}
