import { McpServer, ProtocolError, ProtocolErrorCode, TRACEPARENT_META_KEY, TRACESTATE_META_KEY } from '@modelcontextprotocol/server'
import { quote } from '../../../protocols/field-path.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import { describeIssues } from '../../providing/schema.ts'
import { VERSION } from '../../version.ts'
import { asReachError } from '../core/failure.ts'
import { WANTS_WHOLE } from './convention.ts'
import { reporter } from './progress.ts'
import { failedResultOf, toolResultOf } from './results.ts'
import { CALL, SEARCH, callArguments, search, searchArguments } from './search.ts'
import { toolNameOf } from './tool-names.ts'
import type { CapabilityTool } from './tool.ts'
import type { Toolbox } from './toolbox.ts'
import type { Caller } from '../core/caller.ts'
import type { DoorParts } from '../core/door.ts'
import type { Visit } from '../core/visit.ts'
import type { CallToolResult, ServerContext, Tool } from '@modelcontextprotocol/server'
import type { z } from 'zod'

/** Who sent a request, and what there is to call. */
export interface Access {
  caller: Caller
  toolbox: Toolbox
  /** Absent on standard input, where no token is shown. */
  visit?: Pick<Visit, 'onLapse'>
}

export interface ToolServerParts extends Pick<DoorParts, 'clock' | 'events'> {
  /** Offer a search tool and a call tool, in place of one tool for each capability. */
  searches: boolean
  /** An error says why there are no tools yet. */
  access(ctx: ServerContext): Access | Promise<Access | ReachError>
  /** A request was cancelled, and so gets no answer. */
  onCancelled?(ctx: ServerContext): void
}

function checked<Shape extends z.ZodType> (shape: Shape, args: unknown): z.output<Shape> {
  const { data, error } = shape.safeParse(args)
  if (error !== undefined) { throw new ReachError('INVALID_INPUT', `${describeIssues('arguments', error.issues).text}.`) }
  return data
}

/** The SDK's server, for one connection or one request of either revision, with the network's capabilities as its tools. */
export class ToolServer extends McpServer {
  /** Calls that have not ended. */
  running = 0

  /** `called` is the tool that this server's one request calls, if that is known. */
  constructor (private readonly parts: ToolServerParts, private readonly called?: Tool) {
    super({ name: 'agent-reach', version: VERSION })
    this.server.registerCapabilities({ tools: { listChanged: !parts.searches }, logging: {} })
    this.server.setRequestHandler('tools/list', async (_, ctx) => ({ tools: await this.list(ctx) }))
    this.server.setRequestHandler('tools/call', async ({ params }, ctx) => {
      this.running++
      try {
        return await this.call(params.name, params.arguments ?? {}, ctx)
      } catch (err) {
        if (err instanceof ProtocolError) { throw err }
        return failedResultOf(asReachError(err))
      } finally {
        this.running--
        if (ctx.mcpReq.signal.aborted) { parts.onCancelled?.(ctx) }
      }
    })
  }

  /** The SDK checks a request's `Mcp-Param-*` headers against this. */
  override toolInputSchemaJson (): Record<string, unknown> | undefined {
    return this.called?.inputSchema
  }

  announce (): void {
    // A client that has gone needs no news.
    if (!this.parts.searches) { this.server.sendToolListChanged().catch(() => {}) }
  }

  private async list (ctx: ServerContext): Promise<Tool[]> {
    if (this.parts.searches) { return [SEARCH, CALL] }
    const access = await this.parts.access(ctx)
    return access instanceof ReachError ? [] : (await access.toolbox.list(access.caller)).map(({ definition }) => definition)
  }

  private async call (name: string, args: Record<string, unknown>, ctx: ServerContext): Promise<CallToolResult> {
    const access = await this.parts.access(ctx)
    if (access instanceof ReachError) { throw access }
    const { caller, toolbox } = access
    if (!this.parts.searches) {
      const tool = await toolbox.find(caller, name)
      if (tool !== undefined) { return this.server.projectCallToolResult(await this.run(access, tool, args, ctx), tool.definition.outputSchema) }
    } else if (name === SEARCH.name) {
      return toolResultOf(await search(caller, await toolbox.list(caller), checked(searchArguments, args), ctx.mcpReq.signal))
    } else if (name === CALL.name) {
      const wanted = checked(callArguments, args)
      const tool = await toolbox.find(caller, toolNameOf(wanted.name))
      if (tool === undefined) { throw new ReachError('NO_PROVIDER', `there is no capability ${quote(wanted.name)} to call now. ${SEARCH.name} gives the names.`) }
      return this.server.projectCallToolResult(await this.run(access, tool, wanted.arguments, ctx), undefined)
    }
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `there is no tool ${quote(name)} now. Its provider may have left: list the tools again.`)
  }

  private async run ({ caller, visit }: Access, { capability, definition, inputOf }: CapabilityTool, args: Record<string, unknown>, { mcpReq }: ServerContext): Promise<CallToolResult> {
    const [traceparent, tracestate] = [TRACEPARENT_META_KEY, TRACESTATE_META_KEY].map(key => mcpReq._meta?.[key]).map(text => typeof text === 'string' ? text : undefined)
    const lapsed = new AbortController()
    const lapse = visit?.onLapse(error => { lapsed.abort(error) })
    const signal = lapse === undefined ? mcpReq.signal : AbortSignal.any([mcpReq.signal, lapsed.signal])
    const options = { signal, onProgress: reporter(this.parts, mcpReq), metadata: capability.mcp && WANTS_WHOLE }
    try {
      const value = await caller.call(capability.name, inputOf(args), traceparent === undefined ? options : { ...options, traceparent, tracestate })
      return toolResultOf(value, definition.outputSchema)
    } catch (err) {
      throw lapsed.signal.reason ?? err
    } finally {
      lapse?.cancel()
    }
  }
}
