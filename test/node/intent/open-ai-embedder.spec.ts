import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { expect } from 'aegir/chai'
import { openAiEmbedder } from '../../../node/intent/index.ts'
import { serveOnLoopback } from '../../fixtures/loopback.ts'
import { TestNetwork } from '../../fixtures/network.ts'
import type { OpenAiEmbedderOptions } from '../../../node/intent/index.ts'
import type { RequestListener, Server } from 'node:http'

describe('openAiEmbedder', () => {
  let network: TestNetwork
  let server: Server
  let origin: string
  const { signal } = new AbortController()
  const serve = (listener: (...args: Parameters<RequestListener>) => unknown): unknown => server.on('request', listener)
  const embed = async (options: Partial<OpenAiEmbedderOptions> = {}, abort = signal): Promise<unknown> =>
    openAiEmbedder({ baseUrl: `${origin}/v1`, model: 'small', apiKey: 'sk-secret', ...options }).embed(['a', '乙'], { signal: abort })

  beforeEach(async () => {
    network = new TestNetwork()
    server = createServer()
    origin = await serveOnLoopback(network, server)
  })
  afterEach(async () => network.stop())

  it('posts the texts with the key, and returns the vectors in their order', async () => {
    const seen: unknown[] = []
    serve(async (request, response) => {
      const body = await json(request)
      seen.push([request.method, request.url, request.headers.authorization, body])
      response.end(JSON.stringify({ data: [{ index: 1, embedding: [0, 1] }, { index: 0, embedding: [1, 0] }] }))
    })
    for (const path of ['/v1', '/v1/', '/v1/embeddings']) {
      expect(await embed({ baseUrl: `${origin}${path}?api-version=1` })).to.deep.equal([[1, 0], [0, 1]])
      expect(seen.pop()).to.deep.equal(['POST', '/v1/embeddings?api-version=1', 'Bearer sk-secret', { model: 'small', input: ['a', '乙'] }])
    }
  })

  it('names the status of a refusal, and never the key', async () => {
    serve((_, response) => response.writeHead(401).end('bad key sk-secret'))
    await expect(embed({ baseUrl: `${origin}/v1?key=sk-secret` })).to.eventually.be.rejected.with.property('message').that.match(/^(?!.*secret).*answered 401/)
  })

  it('follows no redirect', async () => {
    serve((_, response) => response.writeHead(307, { location: '/elsewhere' }).end())
    await expect(embed()).to.be.rejectedWith('answered 307')
  })

  it('says when the answer is no embedding, or the connection breaks', async () => {
    serve((request, response) => request.url?.startsWith('/v1') === true ? response.end('<html>') : response.destroy())
    await expect(embed()).to.be.rejectedWith('did not answer with embeddings')
    await expect(embed({ baseUrl: origin })).to.eventually.be.rejected.with.property('code', 'UNREACHABLE')
  })

  it('gives up when told to', async () => {
    const controller = new AbortController()
    serve(() => { controller.abort(new Error('too late')) })
    await expect(embed({}, controller.signal)).to.be.rejectedWith('too late')
  })

  it('has no default host', async () => {
    for (const baseUrl of [undefined, '', 'localhost:11434']) {
      await expect(embed({ baseUrl })).to.eventually.be.rejectedWith('baseUrl').with.property('code', 'INVALID_CONFIG')
    }
  })
})
