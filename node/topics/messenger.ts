import type { Contact } from '../../protocols/broadcast/services.ts'
import type { Service } from '../../protocols/call/service.ts'
import type { Member } from '../member/member.ts'
import type { RequestOptions } from '../member/services.ts'
import type { Connection } from '@libp2p/interface'
import type { z } from 'zod'

/** Reaches peers whose cards this agent may not hold, at the addresses that came with their names. */
export class Messenger {
  constructor (private readonly member: Member) {}

  async connect ({ id, addresses }: Contact): Promise<Connection> {
    return this.member.paths.connect(id, { at: { kind: 'agent', name: id, addresses } })
  }

  async request<Request extends z.ZodType, Reply extends z.ZodType> (peer: Contact, service: Service<Request, Reply>, request: z.input<Request>, options?: RequestOptions): Promise<z.output<Reply>> {
    if (peer.id !== this.member.id && this.member.caller.link(peer.id)?.inContact !== true) { await this.connect(peer) }
    return this.member.services.request(peer.id, service, request, { priority: 'normal', ...options })
  }
}
