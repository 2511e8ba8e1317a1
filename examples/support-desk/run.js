/* eslint-disable no-console */
// Starts a hub and the agents on loopback, with state that is thrown away, and plays one customer's conversation.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createAgent } from 'agent-reach'
import { createHub } from 'agent-reach/bootstrap'
import { desk } from './desk.js'
import { carrier } from './logistics.js'
import { orders } from './orders.js'
import { refunds } from './refunds.js'

const home = process.env.REACH_HOME = mkdtempSync(join(tmpdir(), 'reach-support-desk-'))
process.on('exit', () => { rmSync(home, { recursive: true, force: true }) })
process.on('SIGINT', () => process.exit(130))

const hub = await createHub({ listen: '/ip4/127.0.0.1/tcp/0', http: false })
const invite = await hub.invite()
const programs = {
  chat: () => {},
  desk,
  orders,
  refunds,
  NorthPost: carrier({ 'NP-77': 'left with a neighbour' }),
  Swift: carrier({ 'SW-12': 'at the depot' })
}
const agents = await Promise.all(Object.entries(programs).map(async ([name, program]) => {
  const agent = await createAgent({ name, invite })
  await program(agent)
  return agent
}))
const [chat] = agents

await chat.subscribe('orders.>', (_, { topic, from }) => { console.log(`  (${from.name} announces ${topic})`) })
const session = chat.session()
const onHandoff = chain => { console.log(`  (handed off: ${chain.map(({ name }) => name).join(' > ')})`) }

for (const text of ['Where is my parcel?', 'It is order 1042.', 'The teapot is cracked. I want a refund.', 'What is its status now?', 'And a refund for 1043, too.']) {
  console.log(`customer: ${text}`)
  console.log(`support:  ${await chat.call('desk.message', text, { session, onHandoff })}\n`)
}

console.log('The session:')
for (const { by, type, key, value } of await session.events()) { console.log(`  ${by.name}: ${[type, key].filter(Boolean).join(' ')} ${JSON.stringify(value)}`) }

await Promise.all(agents.map(agent => agent.stop()))
await hub.stop()
