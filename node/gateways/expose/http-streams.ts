import { createParser } from 'eventsource-parser'
import { MAX_VALUE_BYTES } from '../../../protocols/limits.ts'
import { checkNumbers } from '../../json.ts'
import { essenceOf } from './codecs.ts'
import { piecesOf, tooLarge } from './confined-fetch.ts'
import { cut } from './failures.ts'
import type { EventSourceMessage } from 'eventsource-parser'

async function * textsOf (response: Response): AsyncGenerator<string> {
  const decoder = new TextDecoder()
  for await (const piece of piecesOf(response)) { yield decoder.decode(piece, { stream: true }) }
}

function parse (json: string): unknown {
  const value: unknown = JSON.parse(json)
  checkNumbers(json, value, 'it')
  return value
}

/** Only what is plainly JSON is read as JSON, so that a model's token `42` stays text. */
function itemOf ({ event, data }: EventSourceMessage): unknown {
  let value: unknown = data
  try {
    if (/^[[{]/.test(data)) { value = parse(data) }
  } catch {
    // Text may start with a bracket too, as `[DONE]` does.
  }
  return event === undefined || event === 'message' ? value : { event, data: value }
}

async function * events (response: Response): AsyncGenerator<unknown> {
  const ready: EventSourceMessage[] = []
  const parser = createParser({
    maxBufferSize: MAX_VALUE_BYTES,
    onEvent: event => { ready.push(event) },
    onError: ({ type }) => { if (type === 'max-buffer-size-exceeded') { throw tooLarge() } }
  })
  let last = ''
  for await (const text of textsOf(response)) {
    parser.feed(text)
    last = text.at(-1) ?? last
    yield * ready.splice(0).map(itemOf)
  }
  // The parser holds a last CR back, in case an LF follows.
  if (last === '\r') { parser.feed('\n') }
  yield * ready.splice(0).map(itemOf)
  parser.feed('\n\n')
  if (ready.length > 0) { throw cut('it ended in the middle of an event') }
}

async function * lines (response: Response): AsyncGenerator<unknown> {
  let open = ''
  for await (const text of textsOf(response)) {
    const [first, ...more] = text.split('\n')
    open += first
    if (open.length > MAX_VALUE_BYTES) { throw tooLarge() }
    for (const next of more) {
      if (open.trim() !== '') { yield parse(open) }
      open = next
    }
  }
  if (open.trim() === '') { return }
  let last: unknown
  try {
    last = parse(open)
  } catch {
    throw cut('it ended in the middle of a line')
  }
  yield last
}

/** The items of a reply whose type is a stream's. */
export function streamOf (response: Response, contentType: string): AsyncIterable<unknown> | undefined {
  const type = essenceOf(contentType)
  if (type === 'text/event-stream') { return events(response) }
  return /^application\/(x-)?(ndjson|jsonl|jsonlines)$/.test(type) ? lines(response) : undefined
}
