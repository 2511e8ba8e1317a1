import { once } from 'node:events'

export const HOST = '127.0.0.1'
export const LISTEN = [`/ip4/${HOST}/tcp/0`]

// Resolves to the free port that `server` took.
export async function listenOnLoopback (server) {
  await once(server.listen(0, HOST), 'listening')
  return server.address().port
}
