import { ReachError } from '../../../protocols/reach-error.ts'

const MAX_SPARE = 256

/** One request's signal. It costs as much to make as a call does, so one that nobody may have kept serves the next request too. */
export class Opening {
  isClosed = false
  onClose?: () => void
  private isKept = false

  constructor (private controller?: AbortController) {}

  get signal (): AbortSignal {
    this.isKept = true
    return this.briefSignal
  }

  /** For work that is over, and has stopped listening, before the reply is given. */
  get briefSignal (): AbortSignal {
    return (this.controller ??= new AbortController()).signal
  }

  abort (reason: ReachError): void {
    (this.controller ??= new AbortController()).abort(reason)
  }

  /** Gives up its controller, if another request may have that. */
  close (): AbortController | undefined {
    const { controller } = this
    this.isClosed = true
    this.onClose?.()
    if (this.isKept || controller?.signal.aborted === true) { return undefined }
    this.controller = undefined
    return controller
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

  /** `isWhole` says that the gateway's own reply has all been sent. */
  close (request: Opening, isWhole: boolean): void {
    if (!this.running.delete(request)) { return }
    if (!isWhole) { request.abort(new ReachError('CANCELLED', 'the gateway\'s client has gone.')) }
    const controller = request.close()
    if (controller !== undefined && this.spare.length < MAX_SPARE) { this.spare.push(controller) }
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
    for (const request of this.running) { request.abort(new ReachError('STOPPED', 'the gateway has stopped.')) }
  }
}
