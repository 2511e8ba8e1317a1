import { toFailure } from '../../protocols/failure.ts'
import { fieldPath } from '../../protocols/field-path.ts'
import { DIAL_TIMEOUT } from '../../protocols/limits.ts'
import { denial } from '../../protocols/membership/trust.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { INPUT, encode } from '../../protocols/value/codec.ts'
import type { Route } from '../../protocols/call/call.ts'
import type { Caller } from '../../protocols/call/caller.ts'
import type { Run } from '../../protocols/call/run.ts'
import type { Service } from '../../protocols/call/service.ts'
import type { Priority } from '../../protocols/channel/priority.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { z } from 'zod'

type Answer = (request: unknown, from: Credential) => unknown
type Answerer<Request extends z.ZodType, Reply extends z.ZodType> = (request: z.output<Request>, from: Credential) => z.input<Reply> | Promise<z.input<Reply>>

export interface RequestOptions {
  /** Default: the dial timeout. */
  timeout?: number
  signal?: AbortSignal
  /** Default: control. */
  priority?: Priority
}

function readRequest<Request extends z.ZodType> (service: Service<Request>, request: unknown): z.output<Request> {
  const read = service.request.safeParse(request)
  if (read.success) { return read.data }
  const [{ path, message }] = read.error.issues
  throw new ReachError('INVALID_INPUT', `${service.name} cannot read ${fieldPath('request', path)}: ${message}.`)
}

/** The network's own requests, to and from one named peer. */
export class Services {
  private readonly answers = new Map<string, Answer>()

  constructor (private readonly caller: Caller) {}

  provide<Request extends z.ZodType, Reply extends z.ZodType> (service: Service<Request, Reply>, answer: Answerer<Request, Reply>): void {
    this.answers.set(service.name, (request, from) => answer(readRequest(service, request), from))
  }

  /** As `provide`, for a service that only hubs may use. Nobody else's request is read. */
  provideToHubs<Request extends z.ZodType, Reply extends z.ZodType> (service: Service<Request, Reply>, answer: Answerer<Request, Reply>): void {
    this.answers.set(service.name, (request, from) => {
      if (from.kind !== 'hub') { throw denial('stranger', `only a hub may use ${service.name}.`) }
      return answer(readRequest(service, request), from)
    })
  }

  async request<Request extends z.ZodType, Reply extends z.ZodType> (peer: string, service: Service<Request, Reply>, request: z.input<Request>, options: RequestOptions = {}): Promise<z.output<Reply>> {
    const { timeout = DIAL_TIMEOUT, priority = 'control', signal } = options
    const route: Route = {
      start: call => { this.caller.send(call, { id: peer, name: peer }) },
      move: (call, why) => { call.fail(why) },
      hasAlternative: () => false
    }
    const reply = await this.caller.call(() => ({ capability: service.name, input: encode(request, INPUT), route, priority, traceId: '', flags: 0, timeout, signal }))
    return service.reply.parse(reply)
  }

  async serve (run: Run, request: unknown): Promise<void> {
    const answer = this.answers.get(run.arrival.capability)
    if (answer === undefined) {
      run.refuse({ code: 'VERSION_MISMATCH', message: `this peer does not serve ${run.arrival.capability}. Run compatible releases of agent-reach at both ends.` })
      return
    }
    try {
      run.finish(await answer(request, run.caller))
    } catch (err) {
      run.fail(toFailure(err, 'INVALID_INPUT'))
    }
  }
}
