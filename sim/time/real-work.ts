import { createHook } from 'node:async_hooks'
import { SECOND } from '../../protocols/limits.ts'
import { scopes } from './process.ts'
import { realNow } from './real-time.ts'

/** How long, in real time, anything outside may hold virtual time still. */
const LONGEST_HOLD = 30 * SECOND
/** A socket that was answered may have more coming. */
const AFTER_ANSWER = SECOND / 4

const REQUEST = /^(FSREQ|FILEHANDLECLOSEREQ|GET\w+REQWRAP|QUERYWRAP|\w+CONNECTWRAP|PROCESSWRAP)/

/** The parts of Node's own resources that tell whether they are at work. */
interface Resource {
  hasRef?(): boolean | undefined
  /** Set on a crypto job only if it runs on the thread pool. */
  ondone?: unknown
  bytesRead?: number
  bytesWritten?: number
  _destroyed?: boolean
}

interface Conversation {
  socket: Resource
  read: number
  written: number
  until: number
}

/** Real I/O that began during a run: files, imports, lookups, crypto, child processes and sockets. Virtual time waits for it. */
export class RealWork {
  private readonly requests = new Map<number, { isLive(): boolean, until: number }>()
  private readonly conversations = new Set<Conversation>()
  private lastSocket?: Resource
  private readonly starts = createHook({ init: (id, type, _, resource) => { if (type !== 'PROMISE') { this.began(id, type, resource) } } }).enable()
  /** On only while needed, since it costs every promise a call. */
  private readonly ends = createHook({ after: id => { this.requests.delete(id) } })
  private watchesEnds = false
  private isClosed = false

  get isPending (): boolean {
    if (this.requests.size === 0 && this.conversations.size === 0 && !this.watchesEnds) { return false }
    const now = realNow()
    this.sweep(now)
    return [...this.conversations].filter(conversation => this.isTalking(conversation, now)).length + this.requests.size > 0
  }

  /** Whether some of it will finish with no help from a timer or an immediate. */
  get hasRequests (): boolean {
    if (this.requests.size > 0) { this.sweep(realNow()) }
    return this.requests.size > 0
  }

  close (): void {
    this.isClosed = true
    this.starts.disable()
    this.ends.disable()
  }

  private sweep (now: number): void {
    for (const [id, { isLive, until }] of this.requests) {
      if (now > until || !isLive()) { this.requests.delete(id) }
    }
    this.watchEnds(this.requests.size > 0)
  }

  private began (id: number, type: string, resource: Resource): void {
    if (type === 'TickObject' || type === 'Immediate' || type === 'Microtask') { return }
    const hold = (isLive: () => boolean): void => {
      this.requests.set(id, { isLive, until: realNow() + LONGEST_HOLD })
      this.watchEnds(true)
    }
    if (type === 'TCPWRAP') {
      this.lastSocket = resource
    } else if (type === 'Timeout') {
      // A handler that kept the real `setTimeout` from before the run.
      if (scopes.getStore()?.isUser === true) { hold(() => resource._destroyed !== true && resource.hasRef?.() === true) }
    } else if (type.endsWith('REQUEST')) {
      process.nextTick(() => { if (resource.ondone !== undefined) { hold(() => true) } })
    } else if (REQUEST.test(type)) {
      hold(() => true)
      if (type === 'TCPCONNECTWRAP' && this.lastSocket !== undefined) { this.conversations.add({ socket: this.lastSocket, read: 0, written: 0, until: realNow() + LONGEST_HOLD }) }
    }
  }

  private isTalking (conversation: Conversation, now: number): boolean {
    const { socket } = conversation
    const { bytesRead = 0, bytesWritten = 0 } = socket
    if (bytesRead < conversation.read || bytesWritten < conversation.written) { this.conversations.delete(conversation) }
    if (bytesWritten > conversation.written) {
      conversation.until = now + LONGEST_HOLD
    } else if (bytesRead > conversation.read) {
      conversation.until = now + AFTER_ANSWER
    }
    Object.assign(conversation, { read: bytesRead, written: bytesWritten })
    return now < conversation.until && socket.hasRef?.() === true
  }

  private watchEnds (on: boolean): void {
    if (on === this.watchesEnds || this.isClosed) { return }
    this.watchesEnds = on
    if (on) { this.ends.enable() } else { this.ends.disable() }
  }
}
