// What a socket and a codec cost alone: no encryption, deadlines, flow control or errors.
import { once } from 'node:events'
import { createConnection, createServer } from 'node:net'
import { Packr, RESERVE_START_SPACE } from 'msgpackr'
import { HOST, listenOnLoopback } from '../harness/loopback.js'

export const kind = 'ceiling'

const HEADER = 4
/** Less than the calls in flight, so that both ends work at once. */
const BATCH = 32
const codec = new Packr({ useRecords: false })

function writeBatch (socket, values) {
  const frame = codec.pack(values, RESERVE_START_SPACE | HEADER)
  frame.writeUInt32BE(frame.length - HEADER)
  socket.write(frame)
}

function readBatches (socket, onBatch) {
  let chunks = []
  let held = 0
  let needed = HEADER
  socket.on('data', chunk => {
    chunks.push(chunk)
    held += chunk.length
    if (held < needed) { return }
    let bytes = chunks.length === 1 ? chunk : Buffer.concat(chunks, held)
    for (;;) {
      needed = HEADER + (bytes.length < HEADER ? 0 : bytes.readUInt32BE())
      if (bytes.length < needed) { break }
      onBatch(codec.unpack(bytes.subarray(HEADER, needed)))
      bytes = bytes.subarray(needed)
    }
    held = bytes.length
    chunks = held === 0 ? [] : [bytes]
  })
}

export function serve () {
  return listenOnLoopback(createServer({ noDelay: true }, socket => {
    readBatches(socket, inputs => { writeBatch(socket, inputs) })
  }))
}

export async function connect (port) {
  const socket = createConnection({ host: HOST, port, noDelay: true })
  await once(socket, 'connect')
  // Answers come back in order, so calls need no ids.
  const waiting = []
  const queued = []
  readBatches(socket, answers => {
    for (const answer of answers) { waiting.shift()(answer) }
  })
  function flush () {
    while (queued.length > 0) { writeBatch(socket, queued.splice(0, BATCH)) }
  }
  return {
    call: input => new Promise(resolve => {
      waiting.push(resolve)
      if (queued.push(input) === 1) { process.nextTick(flush) }
    })
  }
}
