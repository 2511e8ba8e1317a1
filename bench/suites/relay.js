import { named, race } from '../harness/race.js'
import { atLeast } from '../harness/report.js'

export { callRate } from './calls.js'

// Our contender with agents that listen nowhere, so that every call passes through the hub's relay.
function relayed (contenders) {
  return contenders.filter(({ name, kind }) => kind === 'ours' || name === 'nats')
    .map(contender => contender.kind === 'ours' ? { ...contender, url: import.meta.url } : contender)
}

const through = (title, kind, inFlight, target) => bench => race({ ...bench, contenders: relayed(bench.contenders) }, {
  title,
  unit: 'calls/s',
  measure: (client, duration) => client.run(import.meta.url, 'callRate', duration, kind, inFlight),
  rival: target === undefined ? () => undefined : named('nats'),
  target: (what, ratio) => atLeast(what, ratio, target)
})

export const cases = {
  small: through('about 250 B, 64 in flight, through a relay or a broker', 'small', 64, 2),
  text: through('1 MiB of ASCII prose each way, one at a time, through a relay or a broker', 'ascii', 1)
}

async function hidden (name, invite) {
  const { createAgent } = await import('../../dist/node/index.js')
  return createAgent({ name, invite, listen: [] })
}

export async function serve (invite) {
  await (await hidden('provider', invite)).provide('echo', input => input)
  return invite
}

export async function connect (invite) {
  const agent = await hidden('caller', invite)
  await agent.call('echo', null)
  if (agent.peers()[0].path !== 'relay') { throw new Error('the calls do not pass through the relay') }
  return { call: input => agent.call('echo', input) }
}
