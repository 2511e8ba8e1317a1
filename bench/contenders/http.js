import { Agent, createServer, request } from 'node:http'
import { HOST, listenOnLoopback } from '../harness/loopback.js'

export const kind = 'peer'

// Events are faster than `node:stream/consumers`, which iterates.
function readJson (message, onValue) {
  const chunks = []
  message.on('data', chunk => chunks.push(chunk)).on('end', () => { onValue(JSON.parse(Buffer.concat(chunks).toString())) })
}

// With the whole body in `end`, Node sets the length and sends it with the headers.
function writeJson (message, value) {
  message.setHeader('content-type', 'application/json').end(JSON.stringify(value))
}

export function serve () {
  // Connections stay open while the other contenders take their turns.
  return listenOnLoopback(createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    readJson(incoming, input => { writeJson(response, input) })
  }))
}

export function connect (port, more = {}) {
  const options = { host: HOST, port, method: 'POST', agent: new Agent({ keepAlive: true }), ...more }
  return {
    call: input => new Promise((resolve, reject) => {
      writeJson(request(options, response => { readJson(response, resolve) }).on('error', reject), input)
    })
  }
}
