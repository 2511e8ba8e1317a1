import { QUESTION, WORKFLOW, join } from '../providers.js'
import { thereAndBack } from '../there-and-back.js'

async function collect (items) {
  const all = []
  for await (const item of items) { all.push(item) }
  return all
}

export async function connect ({ invite, listen }, name) {
  const agent = await join(name, invite, listen)
  if (listen?.length === 0) {
    await agent.call('echo', null)
    const [provider] = await agent.find('echo')
    if (agent.peers().find(({ id }) => id === provider.id).path !== 'relay') { throw new Error('the calls do not pass through the relay') }
  }
  return agent
}

export const call = agent => input => agent.call(agent.name === 'expose' ? 'exposed' : 'echo', input)
export const stream = agent => input => collect(agent.stream('pieces', input))
export const ask = agent => input => agent.ask(QUESTION, input)
export const fanout = agent => async input => (await collect(agent.fanout('each', input))).map(({ value, error }) => value ?? error)
export const submit = agent => async input => (await agent.submit('echo', input)).result()
export const publish = agent => thereAndBack(agent.name, (topic, listener) => agent.subscribe(topic, listener), (topic, input) => agent.publish(topic, input))

export async function workflow (agent) {
  const twice = await agent.workflow(WORKFLOW)
  return async input => (await twice.run(input)).result()
}
