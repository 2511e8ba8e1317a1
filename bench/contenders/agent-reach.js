import { createAgent } from '../../dist/node/index.js'
import { HOST, LISTEN } from '../harness/loopback.js'
import { token } from '../harness/payloads.js'

export const kind = 'ours'
export const streams = true

export function startBroker (scope) {
  return scope.worker('agent-reach.hub').run(import.meta.url, 'runHub')
}

export async function runHub () {
  // Imported here, so that an agent's start-up does not pay for the hub's code.
  const { createHub } = await import('../../dist/bootstrap/index.js')
  const hub = await createHub({ listen: LISTEN, http: { host: HOST, port: 0 } })
  return hub.invite()
}

export async function serve (invite) {
  const agent = await createAgent({ name: 'provider', invite, listen: LISTEN })
  await agent.provide('echo', input => input)
  await agent.provide('tokens', async function * ({ count }) {
    for (let index = 0; index < count; index++) { yield token(index) }
  })
  return invite
}

export async function connect (invite) {
  const agent = await createAgent({ name: 'caller', invite, listen: LISTEN })
  return {
    call: (input, options) => agent.call('echo', input, options),
    async stream (count, onToken) {
      for await (const item of agent.stream('tokens', { count })) { onToken(item) }
    }
  }
}
