import { createAgent } from '../../dist/node/index.js'
import { LISTEN } from '../harness/loopback.js'

export { kind, startBroker } from '../contenders/agent-reach.js'

export async function serve (invite) {
  const agent = await createAgent({ name: 'provider', invite, listen: LISTEN })
  await agent.provide('echo', input => input)
  return invite
}

export async function connect (invite) {
  const agent = await createAgent({ name: 'sender', invite, listen: LISTEN })
  return { call: async input => (await agent.submit('echo', input)).result() }
}
