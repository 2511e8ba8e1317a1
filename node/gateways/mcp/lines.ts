import { Transform } from 'node:stream'
import { ProtocolErrorCode } from '@modelcontextprotocol/server'
import { z } from 'zod'
import { MAX_VALUE_BYTES, MiB } from '../../../protocols/limits.ts'
import { ReachError, codeOf, messageOf } from '../../../protocols/reach-error.ts'
import { parseJson } from '../../json.ts'
import type { JSONRPCErrorResponse, RequestId } from '@modelcontextprotocol/server'

const NEWLINE = 0x0a
const BOM = Buffer.from('\ufeff')

const request = z.object({ id: z.union([z.string(), z.number()]), method: z.string() })

function idOf (line: Buffer): RequestId | undefined {
  try {
    return request.parse(JSON.parse(line.toString())).id
  } catch {
    return undefined
  }
}

/**
 * Holds each line to the rules that a body has over HTTP. Left to itself, the SDK rounds a large integer, and drops what is not JSON without a word.
 * A line past the limit ends the stream, since its request cannot be told from the others.
 */
export function checkedLines (refuse: (answer: JSONRPCErrorResponse) => void): Transform {
  let [pieces, length] = [[] as Buffer[], 0]

  function isSound (line: Buffer): boolean {
    try {
      parseJson(line, 'the message')
      return true
    } catch (err) {
      const id = codeOf(err) === 'TOO_LARGE' ? undefined : idOf(line)
      refuse({ jsonrpc: '2.0', id, error: { code: id === undefined ? ProtocolErrorCode.ParseError : ProtocolErrorCode.InvalidParams, message: messageOf(err) } })
      return false
    }
  }

  return new Transform({
    transform (chunk: Buffer, _, done) {
      for (let start = 0, end; start < chunk.length; start = end) {
        end = chunk.indexOf(NEWLINE, start) + 1 || chunk.length
        pieces.push(chunk.subarray(start, end))
        length += end - start
        if (length > MAX_VALUE_BYTES) { return done(new ReachError('TOO_LARGE', `a message may take at most ${MAX_VALUE_BYTES / MiB} MiB.`)) }
        if (chunk[end - 1] !== NEWLINE) { break }
        const whole = Buffer.concat(pieces, length)
        const line = BOM.equals(whole.subarray(0, BOM.length)) ? whole.subarray(BOM.length) : whole;
        [pieces, length] = [[], 0]
        if (isSound(line)) { this.push(line) }
      }
      done()
    }
  })
}
