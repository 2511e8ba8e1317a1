// What answers in the matrix. Every verb is a round trip: the payload goes to a provider, and comes back.
import { LISTEN } from '../harness/loopback.js'
import { pieces } from '../harness/payloads.js'

export const QUESTION = 'send my document back unchanged'
export const WORKFLOW = { name: 'twice', steps: { first: { capability: 'echo', input: 'input' }, second: { capability: 'echo', needs: 'first', input: 'first' } }, output: 'second' }
export const REPLICAS = 2

export async function join (name, invite, listen = LISTEN) {
  const { createAgent } = await import('../../dist/node/index.js')
  return createAgent({ name, invite, listen })
}

export async function provide (state, invite, listen) {
  const agents = await Promise.all(Array.from({ length: REPLICAS }, () => join('provider', invite, listen)))
  const [first] = agents
  await Promise.all(agents.map(agent => agent.provide('each', input => input)))
  await first.provide('echo', { description: 'Sends a document back unchanged', examples: [QUESTION] }, input => input)
  await first.provide('pieces', function * (input) { yield * pieces(input) })
  await first.subscribe('there.*', (data, { topic }) => first.publish(topic.replace('there', 'back'), data))
}

export async function exposeHttp (state, invite, url) {
  const { expose } = await import('../../dist/node/gateways/index.js')
  await expose(await join('exposer', invite), { http: url, capability: 'exposed' })
}
