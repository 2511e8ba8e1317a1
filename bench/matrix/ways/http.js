import { once } from 'node:events'
import { Agent, request } from 'node:http'
import { text } from 'node:stream/consumers'
import { createParser } from 'eventsource-parser'
import { AUTHORIZATION } from '../../suites/mcp.js'
import { QUESTION } from '../providers.js'
import { thereAndBack } from '../there-and-back.js'

export function connect (url) {
  const agent = new Agent({ keepAlive: true })
  return async (path, body) => {
    const outgoing = request(`${url}/v1/${path}`, { agent, method: body === undefined ? 'GET' : 'POST', headers: { authorization: AUTHORIZATION } })
    const [response] = await once(outgoing.end(JSON.stringify(body)), 'response')
    if (response.statusCode >= 300) { throw new Error(await text(response)) }
    return response
  }
}

async function read (response) {
  const chunks = []
  await once((await response).on('data', chunk => chunks.push(chunk)), 'end')
  return chunks.length === 0 ? undefined : JSON.parse(Buffer.concat(chunks).toString())
}

function listen (response, type, listener) {
  const parser = createParser({ onEvent ({ event, data }) { if (event === type) { listener(JSON.parse(data)) } } })
  return response.setEncoding('utf8').on('data', chunk => { parser.feed(chunk) })
}

export const call = send => input => read(send('call/echo', input))
export const ask = send => input => read(send('ask', { text: QUESTION, input }))
export const fanout = send => async input => (await read(send('fanout/each', input))).map(({ value }) => value)
export const submit = send => async input => read(send(`tasks/${(await read(send('tasks/echo', input))).id}/result`))

export const stream = send => async input => {
  const items = []
  await once(listen(await send('stream/pieces', input), 'item', item => items.push(item)), 'end')
  return items
}

export const publish = send => thereAndBack(
  'http',
  async (topic, listener) => listen(await send(`subscribe/${topic}`), 'message', ({ data }) => listener(data)),
  (topic, input) => read(send(`publish/${topic}`, input))
)
