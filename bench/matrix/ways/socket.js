import { once } from 'node:events'
import { WebSocket } from 'ws'
import { AUTHORIZATION } from '../../suites/mcp.js'
import { QUESTION } from '../providers.js'
import { thereAndBack } from '../there-and-back.js'

// Gives a function that sends a request, and resolves to its result or its items.
export async function connect (url) {
  const socket = new WebSocket(`${url}/v1/ws`, { headers: { authorization: AUTHORIZATION } })
  await once(socket, 'message')
  const open = new Map()
  let sent = 0
  socket.on('message', text => {
    const { type, id, value, error } = JSON.parse(text)
    const { items, onMessage, resolve, reject } = open.get(id)
    if (type === 'item') { return items.push(value) }
    if (type === 'message') { return onMessage(value.data) }
    if (type !== 'ready') { open.delete(id) }
    return type === 'error' ? reject(new Error(error.message)) : resolve(type === 'end' ? items : value)
  })
  return (frame, onMessage) => new Promise((resolve, reject) => {
    open.set(++sent, { items: [], onMessage, resolve, reject })
    socket.send(JSON.stringify({ id: sent, ...frame }))
  })
}

export const call = send => input => send({ type: 'call', capability: 'echo', input })
export const stream = send => input => send({ type: 'stream', capability: 'pieces', input })
export const ask = send => input => send({ type: 'ask', text: QUESTION, input })
export const fanout = send => async input => (await send({ type: 'fanout', capability: 'each', input })).map(({ value }) => value)
export const submit = send => async input => send({ type: 'task.result', task: (await send({ type: 'submit', capability: 'echo', input })).id })
export const publish = send => thereAndBack('socket', (topic, listener) => send({ type: 'subscribe', topic }, listener), (topic, value) => send({ type: 'publish', topic, value }))
