/* eslint-disable no-console */
// A caller. It names capabilities, and never an address.
import { createAgent } from 'agent-reach'

const agent = await createAgent({ name: 'planner' })
const say = (label, value) => { console.log(`planner: ${label} ${JSON.stringify(value)}`) }

console.log(`\n2. A third agent, process ${process.pid}, calls by capability, and the calls are spread over the providers\n`)
for (const city of ['Beijing', 'Lagos', 'Lima', 'Zurich']) { say('weather.query', await agent.call('weather.query', { city })) }

console.log('\n3. Mistakes get errors that say what to do\n')
for (const [capability, input] of [['weather.qeury', { city: 'Lima' }], ['weather.query', { city: 7 }]]) {
  await agent.call(capability, input).catch(err => { console.log(`planner: ${err.code}: ${err.message}`) })
}

console.log('\n4. A stream\n')
process.stdout.write('planner: ')
for await (const word of agent.stream('weather.describe', { city: 'Beijing' })) { process.stdout.write(word) }

console.log('\n\n5. A provider is killed, and its call moves to the other\n')
const result = await agent.call('weather.simulate', { city: 'Lagos' }, {
  onProgress ({ startedOn }) {
    console.log(`planner: weather.simulate is running on ${startedOn}`)
    process.send?.({ busy: startedOn })
  }
})
say('weather.simulate', result)

await agent.stop()
