// The matrix's payloads. Each is `{ id, data }`, where `data` is a list or bytes, and is the same on every run.
import { createCipheriv } from 'node:crypto'
import { picker, prose } from '../harness/payloads.js'

export const SIZES = { '100B': 100, '10KB': 10_000, '1MB': 1_000_000, '32MB': 32_000_000 }

const CHINESE = [...'请问明天北京的天气怎么样我需要查询订单状态并且申请退款这个季度收入增长了因为客户数量比去年更多你可以帮忙总结文件吗，。？', 'API', '2027', '🙂']
const ROLES = ['user', 'assistant', 'user', 'assistant', 'tool']
const KEYS = 'args body children config context filter items meta next options parent result spec state then value'.split(' ')

function chinese (seed, bytes) {
  const pick = picker(seed)
  return Array.from({ length: Math.ceil(bytes / 3) }, () => pick(CHINESE)).join('')
}

const message = write => (index, room) => ({ role: ROLES[index % ROLES.length], content: write(index, Math.min(room - 30, 40 + index * 7919 % 900)) })

// Up to 30 levels of small objects and lists, whose keys differ from level to level.
function tree (index, room) {
  const pick = picker(index)
  const leaves = [index, index % 7 === 0, null, pick(KEYS), index / 4, `n${index}`]
  let node = pick(leaves)
  for (let level = Math.min(room / 25, 5 + index % 26); level > 0; level--) {
    node = pick([0, 1, 2, 3]) === 0 ? [pick(leaves), node] : { [pick(KEYS)]: pick(leaves), [`${pick(KEYS)}Of`]: node }
  }
  return node
}

const record = index => ({ id: index, name: `item-${index % 997}`, ok: index % 3 === 0 })
const embedding = (index, room) => Array.from({ length: Math.min(768, Math.ceil(room / 21)) }, (_, at) => Math.sin(1 + index * 768 + at) / 9)

// Items until they take `size` bytes as JSON. Parsing lays them out like data that a program has read.
const listOf = make => size => {
  const items = []
  for (let room = size - 20; room > 10; room -= Buffer.byteLength(items.at(-1)) + 1) { items.push(JSON.stringify(make(items.length, room))) }
  return JSON.parse(`[${items.join()}]`)
}

export const PAYLOADS = {
  english: listOf(message((seed, bytes) => prose(seed, Math.max(1, bytes)))),
  chinese: listOf(message(chinese)),
  deep: listOf(tree),
  records: listOf(record),
  floats: listOf(embedding),
  binary: size => createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16)).update(Buffer.alloc(size))
}

// The payload as it is, and as an interface that speaks only JSON has to carry it.
export function valuesOf (payload, size) {
  const data = PAYLOADS[payload](SIZES[size])
  return { native: { id: 1, data }, json: { id: 1, data: Buffer.isBuffer(data) ? data.toString('base64') : data } }
}
