// Every contender sends these. They are the same on each run, and each has an `id` that ties an answer to its call.
export const MIB = 1 << 20

const WORDS = ('the of and to in is that for with as agent report weather market summary result city price order customer ' +
  'forecast tomorrow between because however question answer document section figure quarterly revenue increased').split(' ')
const OTHER_SCRIPTS = ['café', 'naïve', '—', '“quoted”', 'Zürich', '北京', '天气预报', 'привет', '€42', '🙂']
const PUNCTUATION = [', ', ', ', '. ', '. ', ': "', '" ', '.\n', '.\n\n- ']

// Picks from lists in an order that looks random and never changes (a Lehmer generator).
export function picker (seed) {
  let state = seed + 1
  return list => {
    state = state * 48271 % 0x7fffffff
    return list[state % list.length]
  }
}

// About `bytes` of UTF-8, with the quotes and line breaks that JSON has to escape.
export function prose (seed, bytes, words = WORDS) {
  const pick = picker(seed)
  const gaps = [...Array(48).fill(' '), ...PUNCTUATION]
  const pieces = []
  for (let length = 0; length < bytes; length += Buffer.byteLength(pieces.at(-1))) { pieces.push(pick(words) + pick(gaps)) }
  return pieces.join('')
}

const FIELDS = [
  id => ({ limit: id % 50 }),
  id => ({ score: id / 7 }),
  id => ({ urgent: id % 2 === 0 }),
  () => ({ parent: null }),
  id => ({ city: WORDS[id % WORDS.length] }),
  id => ({ range: [id, id + 10, id + 20] }),
  id => ({ author: { id, name: 'planner' } }),
  () => ({ labels: ['draft', 'internal'] }),
  id => ({ messages: [{ role: 'user', content: prose(id, 12) }] }),
  id => ({ at: { lat: 39.9 + id, lon: 116.4 } })
]

// Pads a value with text, to about 250 bytes as JSON, and parses it so that it is laid out like data that a program has read.
function padded (value, key) {
  const room = 236 - JSON.stringify(value).length - key.length
  return JSON.parse(JSON.stringify({ ...value, [key]: prose(value.id, room) }))
}

function ofOneShape (id) {
  return padded({ id, action: 'translate', language: 'de', temperature: 0.2, cache: true, labels: ['draft', 'internal'], author: { id: 7000 + id, name: 'planner' } }, 'text')
}

// Shapes differ in their keys, in the order of the keys and in the types of the values.
function ofTwentyShapes (id) {
  const shape = id % 20
  const step = shape < 10 ? 1 : 3
  const fields = Array.from({ length: 3 + shape % 4 }, (_, index) => FIELDS[(shape + index * step) % FIELDS.length](id))
  return padded(Object.assign({ id }, ...fields), WORDS[10 + shape])
}

const series = (length, make) => () => Array.from({ length }, (_, id) => make(id))

const MAKERS = {
  small: series(1000, ofOneShape),
  mixed: series(1000, ofTwentyShapes),
  ascii: series(4, id => ({ id, text: prose(id, MIB) })),
  unicode: series(4, id => ({ id, text: prose(id, MIB, [...WORDS, ...WORDS, ...WORDS, ...OTHER_SCRIPTS]) })),
  bytes: series(4, id => ({ id, bytes: new Uint8Array(4 * MIB).fill(id + 1) }))
}

// The inputs of one kind, made once for each worker.
export function payloads (state, kind) {
  state.payloads ??= {}
  state.payloads[kind] ??= MAKERS[kind]()
  return state.payloads[kind]
}

// What a stream gives back for a payload: its list, text or bytes, in up to 16 items.
export function pieces ({ data }) {
  const length = Math.ceil(data.length / 16)
  return Array.from({ length: Math.ceil(data.length / length) }, (_, index) => data.slice(index * length, (index + 1) * length))
}

// One item of a model's streamed answer.
export function token (index) {
  return { index, text: WORDS[index % WORDS.length] }
}
