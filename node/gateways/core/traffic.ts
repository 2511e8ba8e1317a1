import { ReachError } from '../../../protocols/reach-error.ts'

/** The requests that are under way, each with the signal that cancels its work. */
export class Traffic {
  private readonly running = new Set<AbortController>()
  private readonly waiting: Array<() => void> = []

  open (): AbortController {
    const request = new AbortController()
    this.running.add(request)
    return request
  }

  close (request: AbortController, isWhole: boolean): void {
    if (!this.running.delete(request)) { return }
    if (!isWhole) { request.abort(new ReachError('CANCELLED', 'the gateway\'s client has gone.')) }
    if (this.running.size === 0) { this.waiting.splice(0).forEach(wake => { wake() }) }
  }

  async idle (): Promise<void> {
    if (this.running.size > 0) { await new Promise<void>(resolve => { this.waiting.push(resolve) }) }
  }

  abort (): void {
    for (const request of this.running) { request.abort(new ReachError('STOPPED', 'the gateway has stopped.')) }
  }
}
