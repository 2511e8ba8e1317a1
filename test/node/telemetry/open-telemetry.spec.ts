import { SpanKind, SpanStatusCode, context, propagation, trace } from '@opentelemetry/api'
import { AlwaysOffSampler, InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node'
import { expect } from 'aegir/chai'
import { TestNetwork } from '../../fixtures/network.ts'
import { failure } from '../../fixtures/outcomes.ts'
import type { Agent } from '../../../node/index.ts'
import type { Sampler } from '@opentelemetry/sdk-trace-node'

async function inSpan<Result> (name: string, work: () => Promise<Result>): Promise<Result> {
  return trace.getTracer('app').startActiveSpan(name, async span => work().finally(() => { span.end() }))
}

describe('with the OpenTelemetry SDK registered', () => {
  const network = new TestNetwork()
  let exporter: InMemorySpanExporter, front: Agent

  function register (sampler?: Sampler): void {
    exporter = new InMemorySpanExporter()
    new NodeTracerProvider({ sampler, spanProcessors: [new SimpleSpanProcessor(exporter)] }).register()
  }

  /** From the span of that name up to its root. */
  function ancestry (name: string): string[] {
    const spans = exporter.getFinishedSpans()
    const span = spans.find(span => span.name === name)
    const parent = spans.find(other => other.spanContext().spanId === span?.parentSpanContext?.spanId)
    return span === undefined ? [] : [name, ...ancestry(parent?.name ?? '')]
  }

  before(async () => {
    await network.startHub()
    front = await network.agent('front')
    const back = await network.agent('back')
    await back.provide('inner', async () => inSpan('query', async () => 1))
    await back.provide('outer', async (_, ctx) => inSpan('think', async () => ctx.call('inner')))
    await back.provide('broken', () => { throw new Error('cannot log in as hunter22') })
  })
  afterEach(() => { for (const api of [trace, context, propagation]) { api.disable() } })
  after(async () => network.stop())

  it('our spans are children of the active one, and a handler\'s are children of ours', async () => {
    register()
    await inSpan('request', async () => front.call('outer'))

    expect(ancestry('query')).to.deep.equal(['query', 'run inner', 'call inner', 'think', 'run outer', 'call outer', 'request'])
    const call = exporter.getFinishedSpans().find(({ name }) => name === 'call outer')
    expect(call).to.include({ kind: SpanKind.CLIENT })
    expect(call?.attributes).to.include({ 'rpc.method': 'outer', 'reach.agent': 'front', 'reach.peer.name': 'back', 'reach.path': 'direct' })
    expect((await network.hub.trace(call?.spanContext().traceId ?? '')).spans[0].id).to.equal(call?.spanContext().spanId)
  })

  it('the active span\'s tracestate reaches every span below it', async () => {
    register()
    const outside = propagation.extract(context.active(), { traceparent: `00-${'ab'.repeat(16)}-${'cd'.repeat(8)}-01`, tracestate: 'ot=th:8,rojo=1' })
    await context.with(outside, async () => front.call('outer'))

    expect(exporter.getFinishedSpans().map(span => span.spanContext().traceState?.serialize())).to.deep.equal(new Array(6).fill('ot=th:8,rojo=1'))
  })

  it('a task\'s attempt is a child of its submit, and unrelated calls share no trace', async () => {
    register()
    await inSpan('request', async () => (await front.submit('inner')).result())
    expect(ancestry('query')).to.deep.equal(['query', 'attempt inner', 'submit inner', 'request'])

    exporter.reset()
    await front.call('inner')
    expect(ancestry('query')).to.deep.equal(['query', 'run inner', 'call inner'])
  })

  it('a failure is exported with its code, and without its secrets', async () => {
    register()
    const { details } = await failure(front.call('broken', { password: 'hunter22' }), 'HANDLER_FAILED')

    expect(exporter.getFinishedSpans().map(span => [span.spanContext().traceId, span.attributes['error.type'], span.status])).to.deep.equal([
      [details.traceId, 'HANDLER_FAILED', { code: SpanStatusCode.ERROR, message: '"broken" on "back" failed: cannot log in as [masked]' }],
      [details.traceId, 'HANDLER_FAILED', { code: SpanStatusCode.ERROR, message: 'HANDLER_FAILED' }]
    ])
  })

  it('what its sampler drops is still in the ring', async () => {
    register(new AlwaysOffSampler())
    let id = ''
    await front.call('inner', null, { onTrace: traceId => { id = traceId } })
    expect([exporter.getFinishedSpans().length, (await network.hub.trace(id)).spans.map(({ depth }) => depth)]).to.deep.equal([0, [0, 1]])
  })
})
