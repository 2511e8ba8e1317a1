import { ReachError } from '../../../protocols/reach-error.ts'

const MAX_SPARE = 256

/** One request's signal. It costs as much to make as a call does, so one that nobody may have kept serves the next request too. */
export class Opening {
  isKept = false

  constructor (readonly controller = new AbortController()) {}

  get signal (): AbortSignal {
    this.isKept = true
    return this.controller.signal
  }
}

/** The requests that are under way, each with the signal that cancels its work. */
export class Traffic {
  private readonly running = new Set<Opening>()
  private readonly spare: AbortController[] = []
  private readonly waiting: Array<() => void> = []
  private readonly gathered: Array<() => void> = []

  open (): Opening {
    const request = new Opening(this.spare.pop())
    this.running.add(request)
    return request
  }

  close (request: Opening, isWhole: boolean): void {
    if (!this.running.delete(request)) { return }
    const { controller, isKept } = request
    if (!isWhole) { controller.abort(new ReachError('CANCELLED', 'the gateway\'s client has gone.')) }
    if (!isKept && !controller.signal.aborted && this.spare.length < MAX_SPARE) { this.spare.push(controller) }
    if (this.running.size === 0 && this.waiting.length > 0) { this.waiting.splice(0).forEach(wake => { wake() }) }
  }

  /** Lets the requests that arrive in one turn of the event loop go on together, so that their calls share a write. */
  gather (goOn: () => void): void {
    if (this.running.size <= 1) { return goOn() }
    if (this.gathered.push(goOn) === 1) { setImmediate(() => { for (const next of this.gathered.splice(0)) { next() } }) }
  }

  async idle (): Promise<void> {
    if (this.running.size > 0) { await new Promise<void>(resolve => { this.waiting.push(resolve) }) }
  }

  abort (): void {
    for (const { controller } of this.running) { controller.abort(new ReachError('STOPPED', 'the gateway has stopped.')) }
  }
}
